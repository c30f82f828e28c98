import { join } from 'node:path';
import {
  findKey,
  googleCredentials,
  isOn,
  missingKey,
  variable,
  variables,
  type Operator,
  type Setup,
} from './adapter';

export const GEMINI_KEYS = ['GEMINI_API_KEY', 'GOOGLE_API_KEY', 'GOOGLE_APPLICATION_CREDENTIALS'];

const VERTEX_SETTINGS = ['GOOGLE_CLOUD_PROJECT', 'GOOGLE_CLOUD_LOCATION', 'GOOGLE_VERTEX_BASE_URL'];

export function setUpGemini(operator: Operator): Setup {
  const onVertex = isOn(operator, 'GOOGLE_GENAI_USE_VERTEXAI');
  const keyName = onVertex ? 'GOOGLE_API_KEY' : 'GEMINI_API_KEY';
  const key = findKey(operator, [keyName])?.value;
  const google = onVertex && !key ? googleCredentials(operator) : undefined;
  const identity = key ?? google?.identity;
  if (!identity) {
    throw missingKey(
      'gemini',
      keyName,
      onVertex ? 'GOOGLE_APPLICATION_CREDENTIALS also works.' : 'A Google login is not used.',
    );
  }
  const model = operator.model ?? variable(operator, 'GEMINI_MODEL');

  return {
    identity,
    secrets: google?.secrets ?? [identity],
    baseUrl: variable(operator, onVertex ? 'GOOGLE_VERTEX_BASE_URL' : 'GOOGLE_GEMINI_BASE_URL'),
    command(place) {
      const fromGoogle = google?.command(place);
      const settings = {
        security: { auth: { selectedType: onVertex ? 'vertex-ai' : 'gemini-api-key' } },
        general: { enableAutoUpdate: false, enableAutoUpdateNotification: false, maxAttempts: 6 },
        privacy: { usageStatisticsEnabled: false },
        advanced: { ignoreLocalEnv: true },
        context: { fileName: ['GEMINI.md', 'AGENTS.md'] },
      };
      return {
        args: [
          '--output-format=stream-json',
          '--skip-trust',
          '--approval-mode=yolo',
          ...(model ? [`--model=${model}`] : []),
        ],
        env: {
          ...fromGoogle?.env,
          ...(key && { [keyName]: key }),
          ...variables(operator, onVertex ? VERTEX_SETTINGS : ['GOOGLE_GEMINI_BASE_URL']),
          GEMINI_CLI_NO_RELAUNCH: 'true',
        },
        files: { ...fromGoogle?.files, [join(place.home, '.gemini', 'settings.json')]: JSON.stringify(settings) },
      };
    },
  };
}
