import { CONTROL_ID } from '../../src/protocol/names';
import { Inbox } from '../../workflows/toolkit';
import { useStack } from '../support/stack';
import { until } from '../support/wait';
import { replayFailures } from './replaying';

const stack = useStack();

test('a command that reaches a new worker right after two tasks with nothing to do leaves a history that replays', async () => {
  const { matins, temporal } = stack;
  const stages = [{ name: 'only', cmd: 'true' }];
  const { id } = await matins.automations.create({ name: 'quiet', cron: '0 9 1 1 *', stages });
  await matins.automations.pause(id);
  const handle = temporal.workflow.getHandle(id);

  // A run under a hold changes nothing in a paused automation, neither by its start nor by its end.
  await matins.holds.set();
  await handle.signal('run');
  await until(async () => {
    const { events } = await handle.fetchHistory();
    const end = events!.findIndex((event) => event.childWorkflowExecutionCompletedEventAttributes);
    return end > 0 && events!.slice(end).some((event) => event.workflowTaskCompletedEventAttributes);
  });
  await matins.holds.release();

  await stack.worker.kill();
  await stack.startWorker();
  expect(await stack.runNow(id)).toMatchObject({ status: 'succeeded' });
  expect(await replayFailures([{ workflowId: id, history: await handle.fetchHistory() }])).toEqual([]);
});

test('the end of a child is taken before an update, whichever came first', async () => {
  const inbox = new Inbox();
  const taken: string[] = [];
  void inbox.ask(async () => taken.push('update'));
  inbox.report(() => taken.push('end'));
  while (!inbox.isEmpty) await inbox.takeOne();
  expect(taken).toEqual(['end', 'update']);
});

test('the holds outlive the renewal of their workflow, which only an update brings about', async () => {
  const handle = stack.temporal.workflow.getHandle(CONTROL_ID);
  await stack.matins.holds.set({ tenant: 'north' });
  const { runId } = await handle.describe();
  await until(
    async () => (await handle.signal('announce'), (await handle.describe()).historyLength > 260),
    'a long history',
    60_000,
    0,
  );
  expect((await handle.describe()).runId).toBe(runId);

  await stack.matins.holds.set({ tenant: 'south' });
  await until(async () => (await handle.describe()).runId !== runId);
  expect((await stack.matins.holds.list()).map(({ tenant }) => tenant)).toEqual(['north', 'south']);
});
