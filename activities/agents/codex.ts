import { join } from 'node:path';
import { parse, stringify } from 'smol-toml';
import { fields, text, type Fields } from '../../src/agents/events';
import { findKey, missingKey, NoAccess, readOperatorFile, soundsSecret, variable } from './adapter';
import type { Operator, Setup } from './adapter';

export const CODEX_KEYS = ['CODEX_API_KEY', 'OPENAI_API_KEY'];

/** What is kept of the operator's config.toml. Hooks, MCP servers, commands and permissions stay behind. */
const MODEL_SETTINGS = [
  'model',
  'model_reasoning_effort',
  'model_reasoning_summary',
  'model_verbosity',
  'model_context_window',
  'model_auto_compact_token_limit',
  'service_tier',
];
const PROVIDER_SETTINGS = [
  'wire_api',
  'query_params',
  'request_max_retries',
  'stream_max_retries',
  'stream_idle_timeout_ms',
];

/** Codex's events give usage only at the end and omit blocked commands. It can log a line for each of these. */
const LOG_FILTER = 'error,codex_otel.log_only[{input_token_count}]=info,codex_otel.log_only[{outcome}]=info';

export function setUpCodex(operator: Operator): Setup {
  const { CODEX_HOME, HOME } = operator.workerEnv;
  const folder = CODEX_HOME || (HOME && join(HOME, '.codex'));
  const own = readSettings(folder, 'config.toml', parse);
  const config = { ...own, ...fields(fields(own.profiles)[text(own.profile)]) };
  const provider = providerOf(config, operator);
  const baseUrl = text(provider.base_url) || 'https://api.openai.com/v1';
  const key = keyOf(provider, operator, folder);

  // Header values travel in the environment, so that no secret is written to a file.
  const headers = [
    ...Object.entries(fields(provider.http_headers)).map(([name, value]) => ({ name, value: text(value) })),
    ...Object.entries(fields(provider.env_http_headers)).map(([name, from]) => ({
      name,
      value: variable(operator, text(from)) ?? '',
    })),
  ]
    .filter(({ value }) => value)
    .map((header, index) => ({ ...header, from: `CODEX_HEADER_${index}` }));
  const secrets = [key ?? '', ...headers.filter(({ name }) => soundsSecret(name)).map(({ value }) => value)].filter(
    Boolean,
  );

  return {
    identity: secrets[0] ?? baseUrl,
    secrets,
    baseUrl,
    command({ home, sandboxed }) {
      const env = {
        ...(key && { CODEX_API_KEY: key }),
        ...Object.fromEntries(headers.map(({ from, value }) => [from, value])),
        RUST_LOG: LOG_FILTER,
      };
      // A project of unstated trust has its AGENTS.md read and its .codex folder ignored. Calling it untrusted drops both.
      const settings = {
        ...pick(config, MODEL_SETTINGS),
        approval_policy: 'never',
        check_for_update_on_startup: false,
        analytics: { enabled: false },
        features: {
          hooks: false,
          apps: false,
          plugins: false,
          shell_snapshot: false,
          unbounded_connection_retries: false,
        },
        developer_instructions:
          'A refused command fails this run. Never ask for escalation, and use `rm -r` without `-f`.',
        sandbox_workspace_write: { network_access: true, writable_roots: [home] },
        shell_environment_policy: { ignore_default_excludes: true, exclude: Object.keys(env) },
        model_provider: 'matins',
        model_providers: {
          matins: {
            name: text(provider.name) || 'OpenAI',
            base_url: baseUrl,
            request_max_retries: 3,
            stream_max_retries: 4,
            ...pick(provider, PROVIDER_SETTINGS),
            ...(key && { env_key: 'CODEX_API_KEY' }),
            env_http_headers: Object.fromEntries(headers.map(({ name, from }) => [name, from])),
          },
        },
      };
      return {
        args: [
          'exec',
          '--json',
          '--skip-git-repo-check',
          // Codex's own sandbox cannot start inside ours, and it then exits 0 having done nothing.
          `--sandbox=${sandboxed ? 'danger-full-access' : 'workspace-write'}`,
          ...(operator.model ? [`--model=${operator.model}`] : []),
          '-',
        ],
        // Codex states a usage limit's reset in local time, with no zone.
        env: { ...env, CODEX_HOME: join(home, '.codex'), TZ: 'UTC' },
        files: { [join(home, '.codex', 'config.toml')]: stringify(settings) },
      };
    },
  };
}

function providerOf(config: Fields, operator: Operator): Fields {
  const id = text(config.model_provider) || 'openai';
  if (id === 'openai') {
    return { base_url: variable(operator, 'OPENAI_BASE_URL') ?? config.openai_base_url, requires_openai_auth: true };
  }
  const provider = fields(fields(config.model_providers)[id]);
  if (text(provider.base_url)) return { name: id, ...provider };
  throw new NoAccess(
    `Codex's config.toml chooses the provider "${id}". Add a [model_providers] entry with a base_url for it.`,
  );
}

/** Undefined for a provider that takes no key, such as a local server. */
function keyOf(provider: Fields, operator: Operator, folder: string | undefined): string | undefined {
  const name = text(provider.env_key);
  if (name) {
    const key = findKey(operator, CODEX_KEYS.includes(name) ? [name, ...CODEX_KEYS] : [name]);
    if (!key) throw missingKey('codex', name);
    return key.value;
  }
  if (!provider.requires_openai_auth) return text(provider.experimental_bearer_token) || undefined;
  const key =
    findKey(operator, CODEX_KEYS)?.value ?? text(readSettings(folder, 'auth.json', JSON.parse).OPENAI_API_KEY);
  if (key) return key;
  const login = 'A ChatGPT login is not used: its refresh token works once, so a copy would log you out.';
  throw missingKey('codex', 'CODEX_API_KEY', login);
}

function readSettings(folder: string | undefined, name: string, decode: (content: string) => unknown): Fields {
  const content = folder && readOperatorFile(join(folder, name))?.trim();
  if (!content) return {};
  try {
    return fields(decode(content));
  } catch {
    // The parser's message quotes the file, which may hold a key.
    throw new NoAccess(`${join(folder, name)} has a syntax error. Run \`codex login status\` to see where.`);
  }
}

const pick = (from: Fields, names: string[]): Fields =>
  Object.fromEntries(Object.entries(from).filter(([name]) => names.includes(name)));
