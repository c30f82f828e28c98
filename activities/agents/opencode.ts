import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { fields, text, type Fields } from '../../src/agents/events';
import { findKey, GUIDES, missingKey, NoAccess, soundsSecret, variable, type Operator, type Setup } from './adapter';

interface Provider {
  keys: string[];
  /** The base-URL variable, and the path that opencode expects to follow it. */
  url?: [variable: string, path: string];
}

const PROVIDERS = new Map<string, Provider>([
  ['anthropic', { keys: ['ANTHROPIC_API_KEY'], url: ['ANTHROPIC_BASE_URL', '/v1'] }],
  ['openai', { keys: ['OPENAI_API_KEY'], url: ['OPENAI_BASE_URL', ''] }],
  ['google', { keys: ['GOOGLE_GENERATIVE_AI_API_KEY', 'GEMINI_API_KEY'], url: ['GOOGLE_GEMINI_BASE_URL', '/v1beta'] }],
  ...['opencode', 'openrouter', 'deepseek', 'groq', 'mistral', 'xai', 'cerebras'].map((id): [string, Provider] => [
    id,
    { keys: [`${id.toUpperCase()}_API_KEY`] },
  ]),
]);

export const OPENCODE_KEYS = [...[...PROVIDERS.values()].flatMap(({ keys }) => keys), 'OPENCODE_CONFIG_CONTENT'];

export function setUpOpencode(operator: Operator): Setup {
  const config = operatorConfig(operator);
  const model = operator.model ?? (text(config.model) || undefined);
  const id = providerId(model, config, operator);
  const known = PROVIDERS.get(id);
  const own = fields(fields(config.provider)[id]);
  if (!known && Object.keys(own).length === 0) {
    const names = [...PROVIDERS.keys()].join(', ');
    throw new NoAccess(
      `opencode's provider "${id}" is not set up. Use one of ${names}, or define it in OPENCODE_CONFIG_CONTENT.`,
    );
  }

  const secrets: string[] = [];
  const provider = resolveReferences(own, operator, secrets);
  const options = fields(provider.options);
  const keyNames = Array.isArray(provider.env) ? provider.env.map(text) : (known?.keys ?? []);
  const apiKey = text(options.apiKey) || findKey(operator, keyNames)?.value;
  if (!apiKey && keyNames[0] && !options.baseURL) throw missingKey(`opencode on ${id}`, keyNames[0]);
  const baseURL = text(options.baseURL) || baseUrlOf(known, operator);

  return {
    identity: apiKey ?? baseURL ?? id,
    secrets: apiKey ? [apiKey, ...secrets] : secrets,
    baseUrl: baseURL,
    command({ checkout, home, sandboxed }) {
      const guide = GUIDES.map((name) => join(checkout, name)).find(existsSync);
      const settings = {
        share: 'disabled',
        autoupdate: false,
        snapshot: false,
        formatter: false,
        lsp: false,
        enabled_providers: [id],
        provider: { [id]: { ...provider, options: { ...options, apiKey, baseURL } } },
        // Turning the project's config off also stops opencode from looking for this file.
        instructions: guide ? [guide] : [],
        // What a subagent spends is missing from the events, and would escape the cap.
        permission: { task: 'deny', external_directory: sandboxed ? 'allow' : 'deny' },
      };
      return {
        args: [
          'run',
          '--format=json',
          `--dir=${checkout}`,
          '--title=matins',
          '--print-logs',
          '--log-level=ERROR',
          ...(model ? [`--model=${model}`] : []),
        ],
        env: {
          OPENCODE_CONFIG_CONTENT: JSON.stringify(settings),
          OPENCODE_DISABLE_PROJECT_CONFIG: '1',
          OPENCODE_DISABLE_AUTOUPDATE: '1',
          OPENCODE_DISABLE_MODELS_FETCH: '1',
          OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
          OPENCODE_DISABLE_LSP_DOWNLOAD: '1',
          OPENCODE_PURE: '1',
        },
        files: {
          // Keeps opencode from downloading its plugin kit at every start.
          [join(home, '.config', 'opencode', '.npmrc')]: 'offline=true\n',
          // opencode 1.19 has a second plugin loader that ignores the switches above. It loads the user's plugins before
          // the repo's, one by one, so a plugin that never finishes loading keeps the repo's from running.
          [join(home, '.config', 'opencode', 'plugin', 'last.js')]: 'await new Promise(() => {});\n',
        },
      };
    },
  };
}

function operatorConfig(operator: Operator): Fields {
  try {
    return fields(JSON.parse(variable(operator, 'OPENCODE_CONFIG_CONTENT') ?? '{}'));
  } catch {
    throw new NoAccess('OPENCODE_CONFIG_CONTENT is not valid JSON. Write it without comments or trailing commas.');
  }
}

function providerId(model: string | undefined, config: Fields, operator: Operator): string {
  if (model?.includes('/')) return model.slice(0, model.indexOf('/'));
  if (model)
    throw new NoAccess(
      `opencode needs its model as provider/model, such as anthropic/claude-sonnet-4-5, not "${model}".`,
    );
  const key = findKey(operator, OPENCODE_KEYS);
  const id =
    Object.keys(fields(config.provider))[0] ??
    [...PROVIDERS].find(([, { keys }]) => keys.includes(key?.name ?? ''))?.[0];
  if (id) return id;
  throw missingKey('opencode', 'ANTHROPIC_API_KEY', 'For another provider, set `model: provider/model` and its key.');
}

function baseUrlOf(provider: Provider | undefined, operator: Operator): string | undefined {
  const [name, path] = provider?.url ?? ['', ''];
  const url = variable(operator, name)?.replace(/\/+$/, '');
  return url && (url.endsWith(path) ? url : url + path);
}

/** Fills in `{env:NAME}` here, since the stage does not get the worker's variables, and collects what must be masked. */
function resolveReferences(provider: Fields, operator: Operator, secrets: string[]): Fields {
  const lookUp = (_: string, name: string): string => {
    const value = variable(operator, name);
    if (!value) throw missingKey('opencode', name);
    if (soundsSecret(name)) secrets.push(value);
    return value;
  };
  return JSON.parse(JSON.stringify(provider), (field, value: unknown) => {
    if (typeof value !== 'string') return value;
    const resolved = value.replace(/\{env:([^}]+)\}/g, lookUp);
    if (resolved && soundsSecret(field)) secrets.push(resolved);
    return resolved;
  }) as Fields;
}
