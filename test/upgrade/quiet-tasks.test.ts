import { NEVER, useStack } from '../support/stack';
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

test('an update that is rejected leaves nothing in the history', async () => {
  const { id } = await stack.matins.automations.create({ name: 'wary', ...NEVER, stages: [{ name: 'a', cmd: ':' }] });
  await stack.matins.automations.pause(id);
  const handle = stack.temporal.workflow.getHandle(id);
  const before = (await handle.describe()).historyLength;
  await expect(handle.executeUpdate('run', { args: [{ id: 'nonsense' }] })).rejects.toThrow('Update failed');
  expect((await handle.describe()).historyLength).toBe(before);

  await handle.signal('unheard-of');
  await stack.runNow(id);
  expect(await replayFailures([{ workflowId: id, history: await handle.fetchHistory() }])).toEqual([]);
});
