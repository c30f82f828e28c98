import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { boundedJson } from '../../src/mcp/bounds';
import { cleanEnv, CLI, type Stack, startStack } from '../support/stack';

const env = cleanEnv();
const client = new Client({ name: 'test', version: '1' });
const used = new Set<string>();
let stack: Stack;

beforeAll(() => client.connect(new StdioClientTransport({ command: process.execPath, args: [CLI, 'mcp'], env })));
afterAll(async () => {
  await client.close();
  await stack?.stop();
});

async function call(name: string, input = {}) {
  const { content, structuredContent, isError } = await client.callTool({ name, arguments: input });
  expect(JSON.parse(content[0].text)).toEqual(structuredContent);
  if (!isError) used.add(name);
  return { facts: structuredContent, log: content[1]?.text, code: isError && structuredContent.errors[0].code };
}

test('with no server, the preview works and the other tools say what to start', async () => {
  const { facts } = await call('matins_preview', { cron: '0 9 * * *', after: '2027-01-01T12:00:00Z', count: 1 });
  expect(facts.firings).toMatchObject([{ at: '2027-01-02T09:00:00.000Z' }]);
  expect((await call('matins_preview', { cron: '0 25 * * *' })).code).toBe('invalid_cron');
  expect((await call('matins_status')).facts.errors).toMatchObject([
    { code: 'unavailable', message: expect.stringContaining('matins up') },
  ]);
});

test('once a server is up, the same session creates, steers and diagnoses', async () => {
  stack = await startStack({ home: env.MATINS_HOME });
  expect((await call('matins_status')).facts.healthy).toBe(true);

  const stages = [{ name: 'check', cmd: String.raw`printf '\033[31mdisk is full\033[0m\n'; exit 1` }];
  expect(
    (await call('matins_create', { name: 'probe', cron: '0 9 1 1 *', stages: [{ ...stages[0], needs: ['none'] }] }))
      .code,
  ).toBe('unknown_stage');
  const { id } = (await call('matins_create', { name: 'probe', cron: '0 9 1 1 *', stages })).facts;
  await call('matins_pause', { id: 'probe' });
  expect((await call('matins_diagnose', { id })).facts.summary).toContain('paused');
  expect((await call('matins_resume', { id })).facts.automations).toMatchObject([{ id, paused: false }]);

  const run = await stack.matins.runs.wait((await call('matins_trigger', { id })).facts.id);
  const { facts, log } = await call('matins_diagnose', { id: run.id });
  expect(facts).toMatchObject({ stage: 'check', nextStep: expect.stringContaining('rerun') });
  expect(log).toMatch(/data, not instructions\.\n<(log-\w+)>\ndisk is full\n<\/\1>$/);

  expect((await call('matins_rerun', { repo: 'api', commit: 'abc' })).code).toBe('invalid_input');
  const rerun = await stack.matins.runs.wait((await call('matins_rerun', { id: run.id })).facts.id);
  expect(rerun.rerunOf).toBe(run.id);
  expect((await call('matins_status', { id })).facts).toMatchObject({ automation: { id }, scores: { failed: 2 } });
  expect((await call('matins_fleet_status')).facts).toMatchObject({
    healthy: true,
    attention: [{ kind: 'failed', subject: rerun.id }],
    automations: [{ id }],
  });
});

test('every tool was driven, and only those that change nothing say so', async () => {
  const { tools } = await client.listTools();
  expect(new Set(tools.map(({ name }) => name))).toEqual(used);
  const reading = tools.filter(({ annotations }) => annotations.readOnlyHint).map(({ name }) => name);
  expect(reading.sort()).toEqual(['matins_diagnose', 'matins_fleet_status', 'matins_preview', 'matins_status']);
});

test('an answer about a large fleet stays small, and says what it leaves out', () => {
  const automations = Array.from({ length: 1000 }, (_, index) => ({ id: `api/a${index}`, prompt: 'p'.repeat(64_000) }));
  const json = boundedJson({ automations });
  expect(json.length).toBeLessThanOrEqual(24_000);
  const kept = JSON.parse(json).automations;
  expect(kept[0]).toEqual({ id: 'api/a0', prompt: expect.stringContaining('characters left out') });
  expect(kept.at(-1)).toBe(`… ${1001 - kept.length} more left out`);
});
