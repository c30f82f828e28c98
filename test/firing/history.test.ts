import { useStack } from '../support/stack';
import { until } from '../support/wait';

const stack = useStack({ env: { CALENDAR_BACKLOG: '1000' } });

test('history stays bounded over 1,000 firings', async () => {
  const { temporal, witness } = stack;
  await stack.createAsOf(Date.now() - 86_400_000, {
    name: 'long',
    cron: '* * * * *',
    stages: [{ name: 'only', cmd: witness.pass('long') }],
  });
  const closedRuns = "WorkflowType = 'run' AND MatinsAutomation = 'local/long' AND ExecutionStatus = 'Completed'";
  await until(async () => (await temporal.workflow.count(closedRuns)).count === 1000, '1,000 records', 520_000, 1000);

  const lengths: number[] = [];
  for await (const { runId } of temporal.workflow.list({ query: "WorkflowId = 'local/long'" })) {
    lengths.push((await temporal.workflow.getHandle('local/long', runId).describe()).historyLength);
  }
  expect(lengths.length).toBeGreaterThan(10);
  expect(Math.max(...lengths)).toBeLessThan(500);
}, 540_000);
