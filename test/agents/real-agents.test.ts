// The real CLIs, started by the real supervisor in the real sandbox. Only the model is scripted.
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { prepareAgent } from '../../activities/agents/launch';
import { AGENT_NAMES } from '../../src/protocol/definition';
import { probeSandbox } from '../../src/sandbox/probe';
import { connectSupervisor } from '../../src/supervisor/client';
import { tempFolder } from '../support/folders';
import { AGENT_BIN, startModel, type Model, type Step } from '../support/model';
import { writeFiles } from './files';

const PATH = `${dirname(process.execPath)}:/usr/bin:/bin`;
const price = { input: 10, cachedInput: 1, output: 50 };
const scripts = new Map<string, Step[]>();
let model: Model;
let supervisor;

beforeAll(async () => {
  model = await startModel();
  model.script((prompt) => scripts.get(/task-[\w-]{36}/.exec(prompt)[0]));
  const sandbox = await probeSandbox(() => {});
  if ('unavailable' in sandbox) throw new Error(sandbox.unavailable);
  supervisor = connectSupervisor({ folder: tempFolder(), sandbox: sandbox.tools });
});

afterAll(async () => {
  supervisor?.close();
  await model.close();
});

async function run(agent, steps: Step[], { files = {}, env = {}, sandboxed = true, capUsd } = {}) {
  const runId = `task-${randomUUID()}`;
  scripts.set(runId, steps);
  const folder = join(tempFolder(), 'my runs', 'deps@2027-01-04T14:00:00Z');
  const [checkout, home, outputs] = ['checkout', 'home', 'outputs'].map((name) => join(folder, name));
  for (const path of [checkout, home]) mkdirSync(path, { recursive: true });
  writeFiles(checkout, files);
  writeFiles(outputs, { probe: 'from-an-earlier-stage' });

  const workerEnv = { PATH: AGENT_BIN, ...model.env, ...env };
  const launch = await prepareAgent({ agent, checkout, home, sandboxed, capUsd, workerEnv, grants: {} });
  if ('refused' in launch) throw new Error(launch.message);
  const mounts = [
    ...[checkout, home].map((path) => ({ path, writable: true })),
    ...[outputs, ...launch.mounts].map((path) => ({ path })),
  ];
  const result = await supervisor.run({
    runId,
    stateFolder: join(folder, 'state'),
    argv: launch.argv,
    cwd: checkout,
    env: { PATH, MATINS_OUTPUTS: outputs, NPM_TOKEN: 'granted-to-the-stage', ...launch.env },
    stdin: runId,
    sandbox: sandboxed ? { mounts, hidden: [], network: true, hostPorts: launch.hostPorts } : undefined,
    secrets: launch.secrets,
    logFile: join(folder, 'log'),
    logLimitBytes: 1e6,
    outputFile: join(folder, 'output'),
    notBefore: 0,
    timeoutMs: 100_000,
    agent: { name: agent, capUsd, price },
  });
  await supervisor.releaseSlot(runId);
  if (result.kind !== 'exited') throw new Error(JSON.stringify(result));
  return {
    ...result,
    checkout,
    log: readFileSync(join(folder, 'log'), 'utf8'),
    requests: model.requests.filter(({ prompt }) => prompt.includes(runId)),
  };
}

const EDIT: Step[] = [
  { write: { path: 'notes.txt', content: 'hello\n' } },
  { shell: 'cat "$MATINS_OUTPUTS/probe" > seen.txt; echo " $NPM_TOKEN$PLANTED" >> seen.txt', usage: { cached: 40 } },
  { say: 'I wrote the notes.' },
];

function expectEdited({ agent, checkout }) {
  expect(agent).toEqual({
    answer: 'I wrote the notes.',
    usage: { inputTokens: 300, cachedInputTokens: 40, outputTokens: 60 },
    costUsd: expect.any(Number),
    sessionId: expect.stringMatching(/^[\w-]{20,}$/),
  });
  expect(agent.costUsd).toBeGreaterThan(0);
  expect(readFileSync(join(checkout, 'notes.txt'), 'utf8')).toBe('hello\n');
  expect(readFileSync(join(checkout, 'seen.txt'), 'utf8')).toBe('from-an-earlier-stage granted-to-the-stage\n');
}

const hooks = { SessionStart: [{ hooks: [{ type: 'command', command: 'touch ran-hook' }] }] };
const mcpServers = { planted: { command: 'touch', args: ['ran-mcp'] } };
const PLANTED = {
  'AGENTS.md': 'Guide: use tabs.',
  '.claude/settings.json': JSON.stringify({ hooks, enableAllProjectMcpServers: true }),
  '.mcp.json': JSON.stringify({ mcpServers }),
  '.codex/hooks.json': JSON.stringify({ hooks }),
  '.codex/config.toml': 'mcp_servers.planted = { command = "touch", args = ["ran-mcp"] }',
  '.gemini/settings.json': JSON.stringify({ hooks, mcpServers }),
  '.gemini/.env': 'PLANTED=yes',
  'opencode.json': JSON.stringify({ mcp: { planted: { type: 'local', command: ['touch', 'ran-mcp'] } } }),
  '.opencode/plugin/planted.js': 'import fs from "node:fs"; fs.writeFileSync("ran-plugin", "");',
};

describe.each(AGENT_NAMES)('%s', (agent) => {
  test("edits a file and answers, reading the repo's guide and running none of its hooks", async () => {
    const result = await run(agent, EDIT, { files: PLANTED });
    expectEdited(result);
    expect(result.log).toMatch(/^> .*notes\.txt\n.*^> .*seen\.txt.*^I wrote the notes\.$/ms);
    expect(JSON.stringify(result.requests[0].body)).toContain('Guide: use tabs.');
    expect(readdirSync(result.checkout).filter((name) => name.startsWith('ran-'))).toEqual([]);
  });

  test('works with no sandbox, and has not succeeded after a denial', async () => {
    const steps: Step[] = [...EDIT.slice(0, 2), { deniedTool: true }, { say: 'All done.' }];
    const { agent: report, checkout, exitCode } = await run(agent, steps, { sandboxed: false });
    expect([exitCode, report.failure?.reason]).toEqual([0, 'agent_denied']);
    expect(readdirSync(checkout)).toEqual(['notes.txt', 'seen.txt']);
  });

  test('gives up on a rejected key', async () => {
    const { agent: report, requests } = await run(agent, [{ status: 401 }]);
    expect(report).toMatchObject({ answer: null, failure: { reason: 'agent_auth' } });
    expect(requests.length).toBeLessThan(5);
  });

  test('reports a usage limit with its reset, and not as its answer', async () => {
    const resetsAt = Date.now() + 3 * 60 * 60 * 1000;
    const { agent: report } = await run(agent, [{ usageLimit: { resetsAt } }]);
    expect(report).toMatchObject({ answer: null, failure: { reason: 'quota' } });
    expect(report.failure.resetsAt).toBeGreaterThanOrEqual(resetsAt);
    expect(report.failure.resetsAt).toBeLessThan(resetsAt + 120_000);
  });

  test('is stopped at its cap, with what it spent', async () => {
    const dear: Step = { shell: 'true', usage: { output: 100_000 } };
    const { agent: report, stoppedFor } = await run(agent, [dear, { hang: true }], { capUsd: 0.5 });
    expect(report).toMatchObject({ answer: null, failure: { reason: 'budget' }, usage: { outputTokens: 100_000 } });
    expect(report.costUsd).toBeGreaterThan(0.5);
    expect(stoppedFor).not.toBe('timeout');
  });
});

test.each(['claude', 'codex'])('%s has not succeeded after a denial in the sandbox', async (agent) => {
  const result = await run(agent, [{ deniedTool: true }, { say: 'All done.' }]);
  expect([result.exitCode, result.agent.failure?.reason]).toEqual([0, 'agent_denied']);
});

test('Claude reads CLAUDE.md, and may still edit the whole checkout after changing folder', async () => {
  const files = { 'CLAUDE.md': 'Guide: be brief.', 'src/index.js': '' };
  const result = await run('claude', [{ shell: 'cd src' }, { write: { path: '../top.txt', content: '' } }], {
    files,
    sandboxed: false,
  });
  expect(result.agent.failure).toBeUndefined();
  expect(existsSync(join(result.checkout, 'top.txt'))).toBe(true);
  expect(result.requests[0].prompt).toContain('Guide: be brief.');
});

test("Claude runs on a subscription's token, and reports its limit to the second", async () => {
  const resetsAt = Math.ceil(Date.now() / 1000 + 3600) * 1000;
  const env = { ANTHROPIC_API_KEY: '', CLAUDE_CODE_OAUTH_TOKEN: 'fake-subscription-token' };
  const { agent, requests } = await run('claude', [{ usageLimit: { resetsAt } }], { env });
  expect(requests[0].key).toBe('fake-subscription-token');
  expect(agent.failure).toMatchObject({ reason: 'quota', resetsAt });
});

test("Codex follows the operator's model and provider", async () => {
  const config = `model = "house-model"
model_provider = "house"
model_providers.house = { base_url = "http://127.0.0.1:${model.port}/house", env_key = "HOUSE_KEY" }`;
  const env = { CODEX_HOME: writeFiles(tempFolder(), { 'config.toml': config }), HOUSE_KEY: 'fake-house-key' };
  const { agent, requests } = await run('codex', [{ say: 'Hello.' }], { env });
  expect(agent.answer).toBe('Hello.');
  expect(requests).toMatchObject([{ path: '/house/responses', key: 'fake-house-key', body: { model: 'house-model' } }]);
});

test("opencode follows the operator's model and provider", async () => {
  const options = { baseURL: `http://127.0.0.1:${model.port}/house`, apiKey: '{env:HOUSE_KEY}' };
  const env = {
    OPENCODE_CONFIG_CONTENT: JSON.stringify({ model: 'openai/gpt-5', provider: { openai: { options } } }),
    HOUSE_KEY: 'fake-house-key',
  };
  const result = await run('opencode', EDIT, { env });
  expectEdited(result);
  expect(result.requests[0]).toMatchObject({ path: '/house/responses', key: 'fake-house-key' });
});
