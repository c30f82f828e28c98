import { join } from 'node:path';
import { findKey, googleCredentials, GUIDES, isOn, missingKey, variable, variables } from './adapter';
import type { Command, Operator, Place, Setup } from './adapter';

const KEYS = ['ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN', 'CLAUDE_CODE_OAUTH_TOKEN'];
const AWS_KEYS = ['AWS_BEARER_TOKEN_BEDROCK', 'AWS_SECRET_ACCESS_KEY', 'AWS_ACCESS_KEY_ID', 'AWS_SESSION_TOKEN'];
export const CLAUDE_KEYS = [...KEYS, ...AWS_KEYS];

const MODEL_VARIABLES = [
  'ANTHROPIC_MODEL',
  ...['OPUS', 'SONNET', 'HAIKU'].map((tier) => `ANTHROPIC_DEFAULT_${tier}_MODEL`),
];

/** Any other tool is not offered, so the model cannot be denied for trying it. */
const TOOLS = ['Bash', 'Read', 'Glob', 'Grep', 'WebFetch', 'WebSearch', 'Agent'];
const EDIT_TOOLS = ['Edit', 'Write', 'NotebookEdit'];

export function setUpClaude(operator: Operator): Setup {
  const access = isOn(operator, 'CLAUDE_CODE_USE_BEDROCK')
    ? bedrock(operator)
    : isOn(operator, 'CLAUDE_CODE_USE_VERTEX')
      ? vertex(operator)
      : anthropic(operator);
  return {
    ...access,
    command(place) {
      const { env, files } = access.command(place);
      return {
        files: {
          ...files,
          [join(place.home, '.claude', 'settings.json')]: JSON.stringify({ permissions: { allow: allowed(place) } }),
          // Leaving out the project's settings drops its CLAUDE.md too, so the user's own imports it.
          [join(place.home, '.claude', 'CLAUDE.md')]: imports(place.checkout),
        },
        args: flags(operator.model, place),
        env: {
          ...env,
          ...variables(operator, MODEL_VARIABLES),

          CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
          CLAUDE_CODE_MAX_RETRIES: '8',
          DISABLE_AUTOUPDATER: '1',
          DISABLE_TELEMETRY: '1',
        },
      };
    },
  };
}

/** The paths are absolute, since `./**` would follow the agent's shell into a subfolder. */
function allowed({ checkout, sandboxed }: Place): string[] {
  const editable = sandboxed ? [checkout, '/tmp'] : [checkout];
  return [...TOOLS, ...editable.map((folder) => `Edit(/${folder.replace(/[[\]*?\\]/g, '\\$&')}/**)`)];
}

function imports(checkout: string): string {
  return [...GUIDES, '.claude/CLAUDE.md'].map((name) => `@${join(checkout, name).replaceAll(' ', '\\ ')}\n`).join('');
}

function flags(model: string | undefined, { capUsd }: Place): string[] {
  return [
    '--print',
    '--output-format=stream-json',
    '--verbose',
    '--permission-mode=dontAsk',
    `--tools=${[...TOOLS, ...EDIT_TOOLS].join()}`,

    // Without these, the repo's hooks and MCP servers start unasked.
    '--setting-sources=user',
    '--strict-mcp-config',

    ...(model ? [`--model=${model}`] : []),
    ...(capUsd === undefined ? [] : [`--max-budget-usd=${capUsd}`]),
  ];
}

const withEnv = (env: Record<string, string>) => (): Command => ({ args: [], env });

function anthropic(operator: Operator): Setup {
  const key = findKey(operator, KEYS);
  if (!key) {
    const subscription = 'For a subscription, run `claude setup-token` and set CLAUDE_CODE_OAUTH_TOKEN instead.';
    throw missingKey('claude', 'ANTHROPIC_API_KEY', subscription);
  }
  return {
    identity: key.value,
    secrets: [key.value],
    baseUrl: variable(operator, 'ANTHROPIC_BASE_URL'),
    command: withEnv({ [key.name]: key.value, ...variables(operator, ['ANTHROPIC_BASE_URL']) }),
  };
}

function bedrock(operator: Operator): Setup {
  // The parts of one credential must come from one place.
  const granted = { ...operator, workerEnv: {} };
  const source = findKey(granted, AWS_KEYS) ? granted : operator;
  const keys = variables(source, AWS_KEYS);
  const key = findKey(source, ['AWS_BEARER_TOKEN_BEDROCK', 'AWS_ACCESS_KEY_ID']);
  if (!key) {
    const pair = 'AWS_ACCESS_KEY_ID with AWS_SECRET_ACCESS_KEY also works; an AWS profile does not.';
    throw missingKey('claude on Bedrock', 'AWS_BEARER_TOKEN_BEDROCK', pair);
  }
  const settings = variables(operator, ['AWS_REGION', 'AWS_DEFAULT_REGION', 'ANTHROPIC_BEDROCK_BASE_URL']);
  return {
    identity: key.value,
    secrets: Object.values(keys),
    baseUrl: settings.ANTHROPIC_BEDROCK_BASE_URL,
    command: withEnv({ CLAUDE_CODE_USE_BEDROCK: '1', ...keys, ...settings }),
  };
}

function vertex(operator: Operator): Setup {
  const google = googleCredentials(operator);
  if (!google) throw missingKey('claude on Vertex', 'GOOGLE_APPLICATION_CREDENTIALS');
  const settings = variables(operator, ['CLOUD_ML_REGION', 'ANTHROPIC_VERTEX_PROJECT_ID', 'ANTHROPIC_VERTEX_BASE_URL']);
  return {
    ...google,
    baseUrl: settings.ANTHROPIC_VERTEX_BASE_URL,
    command(place) {
      const command = google.command(place);
      return { ...command, env: { CLAUDE_CODE_USE_VERTEX: '1', ...command.env, ...settings } };
    },
  };
}
