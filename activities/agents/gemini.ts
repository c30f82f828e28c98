import { join } from 'node:path';
import { GEMINI_USAGE_LABEL } from '../../src/agents/gemini';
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

/** Gemini's events give usage only at the end. This hook adds it up from the transcripts, where a message may repeat. */
const USAGE_HOOK = `
const fs = require('node:fs');
const folder = require('node:path').dirname(JSON.parse(fs.readFileSync(0, 'utf8')).transcript_path);
const messages = new Map();
for (const name of fs.readdirSync(folder, { recursive: true }).filter((name) => name.endsWith('.jsonl'))) {
  for (const line of fs.readFileSync(folder + '/' + name, 'utf8').split('\\n').slice(0, -1)) {
    const { id, tokens } = JSON.parse(line);
    if (tokens) messages.set(id, tokens);
  }
}
const sum = (kind) => [...messages.values()].reduce((total, tokens) => total + (tokens[kind] ?? 0), 0);
const counts = ' input=' + sum('input') + ' cached=' + sum('cached') + ' output=' + (sum('output') + sum('thoughts'));
console.log(JSON.stringify({ systemMessage: '${GEMINI_USAGE_LABEL}' + counts }));
`;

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
        // `useExternal` skips a check of the key that would also load the repo's .gemini/.env.
        security: { auth: { selectedType: onVertex ? 'vertex-ai' : 'gemini-api-key', useExternal: true } },
        hooks: { BeforeTool: [{ hooks: [{ type: 'command', command: 'node "$HOME/.gemini/usage.cjs"' }] }] },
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
          ...(place.sandboxed ? ['--include-directories=/tmp'] : []),
          ...(model ? [`--model=${model}`] : []),
        ],
        env: {
          ...fromGoogle?.env,
          ...(key && { [keyName]: key }),
          ...variables(operator, onVertex ? VERTEX_SETTINGS : ['GOOGLE_GEMINI_BASE_URL']),
          // Settings are read before --skip-trust takes effect, so the repo's hooks and MCP servers stay out.
          // A relaunched process would start out trusting them.
          GEMINI_CLI_TRUST_WORKSPACE: 'false',
          GEMINI_CLI_NO_RELAUNCH: 'true',
        },
        files: {
          ...fromGoogle?.files,
          [join(place.home, '.gemini', 'settings.json')]: JSON.stringify(settings),
          [join(place.home, '.gemini', 'usage.cjs')]: USAGE_HOOK,
        },
      };
    },
  };
}
