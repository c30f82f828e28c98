import { readdirSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { AGENT_KEY_NAMES, credentialOf, prepareAgent } from '../../activities/agents/launch';
import { AGENT_NAMES } from '../../src/protocol/definition';
import { tempFolder } from '../support/folders';
import { AGENT_BIN } from '../support/model';
import { writeFiles } from './files';

const EVERY_KEY = Object.fromEntries(
  AGENT_KEY_NAMES.filter((name) => /_KEY|_TOKEN/.test(name)).map((name) => [name, `value-of-${name}`]),
);

/** `everything` is all that the stage could read of what was prepared. */
async function prepare(agent, env, more = {}) {
  const home = tempFolder();
  const workerEnv = { PATH: AGENT_BIN, ...env };
  const launch = await prepareAgent({
    agent,
    checkout: tempFolder(),
    home,
    sandboxed: true,
    workerEnv,
    grants: {},
    ...more,
  });
  const files = readdirSync(home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'))
    .join('\n');
  return { ...launch, files, everything: JSON.stringify(launch) + files };
}

const homeWith = (files) => ({ HOME: writeFiles(tempFolder(), files) });

test.each(AGENT_NAMES)('a missing %s is refused with the command that installs it', async (agent) => {
  expect(await prepare(agent, { ...EVERY_KEY, PATH: tempFolder() })).toMatchObject({
    refused: 'agent_missing',
    message: expect.stringContaining('npm install -g '),
  });
});

test.each([
  ['claude', undefined, 'ANTHROPIC_API_KEY'],
  ['codex', undefined, 'CODEX_API_KEY'],
  ['gemini', undefined, 'GEMINI_API_KEY'],
  ['opencode', undefined, 'ANTHROPIC_API_KEY'],
  ['opencode', 'openrouter/some/model', 'OPENROUTER_API_KEY'],
])('%s with model %s needs %s, and gets no other key', async (agent, model, name) => {
  expect(await prepare(agent, { [name]: ' ' }, { model })).toMatchObject({
    refused: 'agent_auth',
    message: expect.stringContaining(`matins secret set ${name}`),
  });
  const launch = await prepare(agent, { ...EVERY_KEY, GITHUB_TOKEN: 'value-of-GITHUB_TOKEN' }, { model });
  expect(new Set(launch.everything.match(/value-of-\w+/g))).toEqual(new Set([`value-of-${name}`]));
  expect(launch.secrets).toEqual([`value-of-${name}`]);
  expect(launch.argv.join() + launch.files).not.toContain('value-of-');
});

test("a granted credential wins over the worker's, even of another kind", async () => {
  const launch = await prepare('claude', EVERY_KEY, { grants: { CLAUDE_CODE_OAUTH_TOKEN: 'granted-token\r\n' } });
  expect(launch.env.CLAUDE_CODE_OAUTH_TOKEN).toBe('granted-token');
  expect(launch.everything).not.toContain('value-of-');
});

test('runs share a label exactly when they share a credential', () => {
  const label = credentialOf('claude', undefined, { ANTHROPIC_API_KEY: 'one' }, {});
  expect(label).toMatch(/^claude:[0-9a-f]{8}$/);
  expect(credentialOf('claude', 'opus', { ANTHROPIC_API_KEY: 'two' }, { ANTHROPIC_API_KEY: 'one' })).toBe(label);
  expect(credentialOf('claude', undefined, { ANTHROPIC_API_KEY: 'two' }, {})).not.toBe(label);
  expect(credentialOf('claude', undefined, {}, {})).toBeUndefined();
});

test.each([
  ['http://localhost:4000/', [4000]],
  ['http://127.0.0.1', [80]],
  ['https://gateway.example:8443', []],
  [undefined, []],
])('the base URL %s opens the ports %j', async (url, ports) => {
  expect((await prepare('claude', { ...EVERY_KEY, ANTHROPIC_BASE_URL: url })).hostPorts).toEqual(ports);
});

test('only the install is mounted, with its platform package', async () => {
  const { mounts } = await prepare('codex', EVERY_KEY);
  expect(mounts.map((path) => relative(dirname(realpathSync(AGENT_BIN)), path))).toEqual([
    '.bin/codex',
    '@openai/codex',
    `@openai/codex-${process.platform}-${process.arch}`,
  ]);
});

test('cloud credentials pass only behind their switch', async () => {
  const grants = { AWS_ACCESS_KEY_ID: 'granted-id', AWS_SECRET_ACCESS_KEY: 'granted-secret' };
  const bedrock = await prepare(
    'claude',
    { ...EVERY_KEY, CLAUDE_CODE_USE_BEDROCK: '1', AWS_REGION: 'eu-west-1' },
    { grants },
  );
  expect(bedrock.env).toMatchObject({ ...grants, AWS_REGION: 'eu-west-1' });
  expect(bedrock.everything).not.toContain('value-of-');

  const account = JSON.stringify({ private_key: '-----BEGIN-----\nline-of-the-private-key\n-----END-----\n' });
  const env = {
    GOOGLE_APPLICATION_CREDENTIALS: join(writeFiles(tempFolder(), { account }), 'account'),
    ANTHROPIC_API_KEY: 'some-key',
  };
  expect((await prepare('claude', env)).everything).not.toContain('private-key');
  const vertex = await prepare('claude', { ...env, CLAUDE_CODE_USE_VERTEX: '1' });
  expect(readFileSync(vertex.env.GOOGLE_APPLICATION_CREDENTIALS, 'utf8')).toBe(account);
  expect(vertex.secrets).toEqual(['line-of-the-private-key']);
});

test("Codex's saved API key is used, and its ChatGPT login is never copied", async () => {
  const saved = await prepare('codex', homeWith({ '.codex/auth.json': '{"OPENAI_API_KEY":"saved-key"}' }));
  expect(saved.env.CODEX_API_KEY).toBe('saved-key');
  const login = await prepare(
    'codex',
    homeWith({ '.codex/auth.json': '{"OPENAI_API_KEY":null,"tokens":{"refresh_token":"once"}}' }),
  );
  expect(login).toMatchObject({
    refused: 'agent_auth',
    message: expect.stringContaining('would log you out'),
    files: '',
  });
});

test("a keyless provider for Codex gets nobody's key, and the operator's MCP servers stay behind", async () => {
  const config =
    '\uFEFFmodel_provider = "local"\r\nmodel_providers.local.base_url = "http://localhost:11434/v1"\r\nmcp_servers.mail.command = "mailer"\r\n';
  const launch = await prepare('codex', { ...EVERY_KEY, ...homeWith({ '.codex/config.toml': config }) });
  expect(launch.hostPorts).toEqual([11434]);
  expect(launch.everything).not.toMatch(/value-of-|mailer/);
});

test.each([
  [
    'codex',
    () => homeWith({ '.codex/config.toml': 'token = "value-of-mine' }),
    undefined,
    'config.toml has a syntax error',
  ],
  ['codex', () => homeWith({ '.codex/config.toml': 'model_provider = "gone"' }), undefined, 'provider "gone"'],
  ['claude', () => ({ ANTHROPIC_BASE_URL: 'localhost:4000' }), undefined, 'is not a URL'],
  ['opencode', () => ({ OPENCODE_CONFIG_CONTENT: '{value-of-mine' }), undefined, 'not valid JSON'],
  ['opencode', () => ({}), 'sonnet', 'provider/model'],
  ['opencode', () => ({}), 'github/model', 'provider "github" is not set up'],
])('a bad setting for %s is named without quoting secrets (%#)', async (agent, env, model, cause) => {
  const { message } = await prepare(agent, { ...EVERY_KEY, ...env() }, { model });
  expect(message).toContain(cause);
  expect(message).not.toContain('value-of-');
});
