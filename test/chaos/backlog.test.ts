import { useStack } from '../support/stack';
import { until } from '../support/wait';

// Instants come faster than any automation can deal with them, as they do on a server that is overloaded.
const stack = useStack({ minuteMs: 5 });

test('an automation that is always behind still reads its messages and continues as new', async () => {
  const stages = [{ name: 'only', cmd: 'true' }];
  const { id } = await stack.matins.automations.create({ name: 'behind', cron: '* * * * *', stages });
  const handle = stack.temporal.workflow.getHandle(id);
  const first = (await handle.describe()).runId;
  await until(async () => (await handle.describe()).runId !== first, 'a continue-as-new');
  expect((await stack.matins.automations.pause(id)).automations).toMatchObject([{ paused: true }]);
});
