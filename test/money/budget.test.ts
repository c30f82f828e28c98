import { AGENT_BIN, type Model, startModel } from '../support/model';
import { cleanEnv, NEVER, soon, useStack } from '../support/stack';
import { until } from '../support/wait';

let model: Model;
const stack = useStack(async () => {
  model = await startModel();
  return { env: { ...model.env, PATH: `${AGENT_BIN}:${cleanEnv().PATH}`, MATINS_AGENT_SLOTS: '30' } };
});
afterAll(() => model.close());

const schedule = (name: string, agent: string, budget: object, timing: object = NEVER) =>
  ({ name, ...timing, budget, stages: [{ name: 'work', agent, prompt: `Task ${name}.` }] }) as never;

test('runUsd stops an agent at the cap', async () => {
  model.script(Array.from({ length: 20 }, () => ({ shell: 'true', usage: { input: 50_000 } })));
  await stack.matins.automations.create(schedule('capped', 'claude', { runUsd: 0.3 }));
  const record = await stack.runNow('capped');
  expect(record).toMatchObject({ status: 'failed', reason: 'budget' });
  expect(record.costUsd).toBeGreaterThanOrEqual(0.3);
  expect(model.requests.length).toBeLessThan(6);
});

test('a run of unknown cost uses up its reservation, and a month that is spent starts no agent', async () => {
  model.script([{ say: 'Done.' }]);
  const monthly = schedule('monthly', 'codex', { runUsd: 2, monthUsd: 5 }, { cron: '0 9 1 1 *' });
  const daily = schedule('daily', 'claude', { runUsd: 2 }, { cron: '0 9 * * *', enabled: true });
  const { changes, warnings } = await stack.matins.automations.apply(
    '/ops/money.yaml',
    JSON.stringify({ schedules: [monthly, daily] }),
  );
  await stack.matins.automations.pause('daily');
  expect(changes.map(({ worstCaseMonthUsd }) => worstCaseMonthUsd)).toEqual([2, 62]);
  expect(warnings).toEqual([expect.stringContaining('local/monthly')]);

  const records = [await stack.runNow('monthly'), await stack.runNow('monthly'), await stack.runNow('monthly')];
  expect(records).toMatchObject([
    { status: 'succeeded', costUsd: null, reservedUsd: 2 },
    { status: 'succeeded' },
    { status: 'skipped', reason: 'budget', startedAt: null, message: expect.stringContaining('$4.00') },
  ]);
});

test('thirty automations due together under a daily budget that fits five start five agents', async () => {
  const { matins, witness } = stack;
  await stack.worker.stop();
  await stack.startWorker({ MATINS_DAILY_BUDGET_USD: '5' });
  model.script([{ shell: witness.hold('spender') }, { say: 'Done.' }]);
  const at = soon(5);
  const schedules = Array.from({ length: 30 }, (_, index) =>
    schedule(`crowd-${index}`, 'claude', { runUsd: 1 }, { at, externalId: 'crowd' }),
  );
  await matins.automations.apply('/ops/crowd.yaml', JSON.stringify({ schedules }));

  const crowd = (status: 'skipped' | 'succeeded') => matins.runs.list({ externalId: 'crowd', status });
  await until(async () => (await crowd('skipped')).length === 25, undefined, undefined, 300);
  await witness.nth('spender', 5);
  for (const agent of witness.seen('spender')) agent.release();
  await until(async () => (await crowd('succeeded')).length === 5);
  expect(new Set((await crowd('skipped')).map(({ reason }) => reason))).toEqual(new Set(['budget']));
  expect(witness.seen('spender')).toHaveLength(5);

  // What they did not spend is free again.
  model.script([{ say: 'Done.' }]);
  expect((await stack.runNow('crowd-0')).status).toBe('succeeded');
});
