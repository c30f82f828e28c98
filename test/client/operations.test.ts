import { readLedger } from '../../src/client/ledger';
import { where } from '../../src/client/visibility';
import { DAY } from '../../src/protocol/duration';
import { NEVER, useStack } from '../support/stack';
import { until } from '../support/wait';

const stack = useStack();
const create = (name: string, cmd: string) =>
  stack.matins.automations.create({ name, ...NEVER, stages: [{ name: 'only', cmd }] });

test('a failed run fails its workflow with the reason, and its record is whole', async () => {
  await create('red', 'echo no luck; exit 3');
  const record = await stack.runNow('red');
  expect(record).toMatchObject({ status: 'failed', payload: { runId: record.id }, stages: [{ tail: 'no luck\n' }] });
  await expect(stack.temporal.workflow.getHandle(record.id).result()).rejects.toMatchObject({
    cause: { type: 'stage_failed', message: record.message },
  });
  await until(async () => (await stack.matins.automations.get('red')).failureStreak === 1);
  expect(stack.worker.output()).not.toContain('Workflow failed');
});

test('the failure of an automation that was deleted needs nobody', async () => {
  const { id } = await create('dropped', 'false');
  const { id: runId } = await stack.runNow(id);
  const subjects = async () => (await stack.matins.digest()).attention.map(({ subject }) => subject);
  expect(await subjects()).toContain(runId);
  await stack.matins.automations.delete(id);
  expect(await subjects()).not.toContain(runId);
});

test('a second read of the ledger fetches only what is new, unless the server counts otherwise', async () => {
  const { context } = stack.matins;
  const { id } = await create('probe', 'true');
  const read = async (windowMs = DAY) =>
    (await readLedger(context, [where.is('automation', id)], windowMs)).map((record) => record.id);
  const [first, second] = [await stack.runNow(id), await stack.runNow(id)];
  await until(() => Date.now() > Date.parse(second.finishedAt!) + 15_000);
  expect(await read()).toEqual([second.id, first.id]);
  expect(await read(10_000)).toEqual([]);

  const third = await stack.runNow(id);
  const listing = jest.spyOn(context.temporal.workflowService, 'listWorkflowExecutions');
  expect(await read()).toEqual([third.id, second.id, first.id]);
  const pages = await Promise.all(listing.mock.results.map(({ value }) => value));
  expect(pages.flatMap(({ executions }) => executions)).toHaveLength(1);

  const workflowExecution = { workflowId: first.id };
  await context.temporal.workflowService.deleteWorkflowExecution({
    namespace: context.server.namespace,
    workflowExecution,
  });
  await until(async () => (await stack.matins.runs.list({ automation: id })).length === 2);
  expect(await read()).toEqual([third.id, second.id]);

  // A count as large as a month of probes would give has the window read in slices, of a second or two each here.
  jest.spyOn(context.temporal.workflow, 'count').mockResolvedValueOnce({ count: 400_000, groups: [] });
  listing.mockClear();
  expect(await read(120_000)).toEqual([third.id, second.id]);
  expect(listing.mock.calls.length).toBeGreaterThan(100);
});

test.each([
  ['nigthly', 'Did you mean local/nightly?'],
  ['api/nightly', 'Did you mean local/nightly?'],
  ['local/zzz', 'See `matins list`.'],
])('asking for %s says: %s', async (id, hint) => {
  await stack.matins.automations.create({
    name: 'nightly',
    deduplicationKey: 'n',
    ...NEVER,
    stages: [{ name: 'a', cmd: ':' }],
  });
  await expect(stack.matins.automations.get(id)).rejects.toThrow(hint);
});

test('a file that takes over the automations of another says so, once', async () => {
  const recipe = JSON.stringify({ schedules: [{ name: 'shared', ...NEVER, stages: [{ name: 'a', cmd: ':' }] }] });
  const warningsOf = async (file: string) => (await stack.matins.automations.apply(file, recipe)).warnings;
  expect(await warningsOf('/recipes/first.json')).toEqual([]);
  expect(await warningsOf('/recipes/second.json')).toEqual([
    'This file has taken over from /recipes/first.json: local/shared.',
  ]);
  expect(await warningsOf('/recipes/second.json')).toEqual([]);
});

test.each([
  ['', 'This cannot be empty.'],
  [undefined, 'This is required.'],
  ['x'.repeat(501), 'Use at most 500 characters.'],
])('a bad id is refused in plain words (%#)', async (id, message) => {
  await expect(stack.matins.runs.get(id)).rejects.toMatchObject({ errors: [{ path: 'id', message }] });
});
