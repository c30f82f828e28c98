import { firingId } from '../../src/protocol/names';
import { soon, useStack } from '../support/stack';
import { until } from '../support/wait';

const stack = useStack({ minuteMs: 1000, env: { MATINS_CATCH_UP_PER_MINUTE: '60' } });
const stages = (label: string) => [{ name: 'only', cmd: stack.witness.pass(label) }];

test('a worker stopped across the instant runs it once inside the grace, and records missed outside it', async () => {
  const { matins, witness } = stack;
  const at = soon(9);
  await matins.automations.create({ name: 'within', at, grace: '10m', stages: stages('within') });
  await matins.automations.create({ name: 'beyond', at, grace: '1s', stages: stages('beyond') });
  for (const name of ['within', 'beyond']) await stack.armed(firingId(`local/${name}`, Date.parse(at)));
  await stack.worker.kill();
  // These two are never begun ahead of time.
  await matins.automations.create({ name: 'unseen-within', at, grace: '10m', stages: stages('unseen-within') });
  await matins.automations.create({ name: 'unseen-beyond', at, grace: '1s', stages: stages('unseen-beyond') });

  await until(() => Date.now() > Date.parse(at) + 1500);
  expect(witness.sightings).toEqual([]);
  expect((await matins.automations.list()).map(({ name }) => name)).toEqual([
    'beyond',
    'unseen-beyond',
    'unseen-within',
    'within',
  ]);
  await stack.startWorker();

  for (const name of ['within', 'unseen-within']) {
    const [record] = await stack.records(name, 1);
    expect(record).toMatchObject({ dueAt: at, status: 'succeeded' });
    expect(record.latenessMs).toBeGreaterThan(1500);
  }
  for (const name of ['beyond', 'unseen-beyond']) {
    expect(await stack.records(name, 1)).toMatchObject([
      { dueAt: at, status: 'skipped', reason: 'missed', startedAt: null, latenessMs: null },
    ]);
  }
  expect(witness.sightings.map(({ label }) => label).sort()).toEqual(['unseen-within', 'within']);
  const alerts = await until(async () => ((await matins.alerts()).length === 2 ? matins.alerts() : undefined));
  expect(alerts.map(({ kind, automation }) => `${kind} ${automation}`).sort()).toEqual([
    'missed local/beyond',
    'missed local/unseen-beyond',
  ]);
});

test('a pause signalled while no worker is alive stops the firing that came due meanwhile', async () => {
  await stack.worker.stop();
  await stack.createAsOf(Date.now() - 600_000, { name: 'signalled', at: soon(-2), stages: stages('signalled') });
  await stack.temporal.workflow.getHandle('local/signalled').signal('pause');
  await stack.startWorker();
  const [record] = await stack.records('signalled', 1);
  expect(record).toMatchObject({ status: 'skipped', reason: 'paused' });
  // It never asked for a slot, so nothing was left to the outcome of a race.
  const { events } = await stack.temporal.workflow.getHandle(record.id).fetchHistory();
  expect(events!.filter((event) => event.activityTaskScheduledEventAttributes)).toEqual([]);
});

test('an outage over many instants causes no burst: the newest runs, and one record covers the rest', async () => {
  const { matins, witness } = stack;
  const { id } = await matins.automations.create({ name: 'burst', cron: '*/2 * * * *', stages: stages('burst') });
  await stack.records(id, 1);
  await stack.worker.stop();
  const stoppedAt = Date.now();
  await until(() => Date.now() > stoppedAt + 9000);
  const backAt = Date.now();
  await stack.startWorker();
  const records = await stack.records(id, (ended) =>
    ended.some(({ dueAt, status }) => status === 'succeeded' && Date.parse(dueAt) > backAt),
  );
  await matins.automations.delete(id);

  const replayed = witness
    .seen('burst')
    .filter(({ at, payload }) => at > backAt && Date.parse(payload.timestamp) < backAt);
  expect(replayed.length).toBeLessThanOrEqual(1);
  const range = records.find(({ count = 1 }) => count > 1)!;
  expect(range).toMatchObject({
    reason: 'missed',
    through: new Date(Date.parse(range.dueAt) + (range.count! - 1) * 2000).toISOString(),
  });
  const early = records.filter(({ dueAt }) => Date.parse(dueAt) < backAt);
  expect(early.slice(1).map(({ dueAt }) => Date.parse(dueAt))).toEqual(
    early.slice(0, -1).map(({ dueAt, count = 1 }) => Date.parse(dueAt) + count * 2000),
  );
});

test('firings that catch up are paced, and a dead scheduler does not look like a quiet one', async () => {
  const { matins, witness } = stack;
  await stack.worker.stop();
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  // As if the worker had been gone since before an instant five minutes ago.
  for (const name of names)
    await stack.createAsOf(Date.now() - 600_000, {
      name: `late-${name}`,
      at: soon(-300),
      grace: '9m',
      stages: stages('late'),
    });
  const health = await until(
    async () => ((await matins.status()).overdue.length === 6 ? true : undefined) && matins.status(),
  );
  expect(health).toMatchObject({
    healthy: false,
    workers: [],
    problems: [expect.stringContaining('No worker'), expect.stringContaining('overdue')],
  });
  await expect(matins.automations.pause('late-a')).rejects.toMatchObject({ code: 'unavailable' });

  await stack.startWorker();
  await witness.nth('late', 6);
  const starts = witness.seen('late').map(({ at }) => at);
  expect(Math.max(...starts) - Math.min(...starts)).toBeGreaterThan(3000);
  await until(async () => (await matins.alerts({ open: true })).filter(({ kind }) => kind === 'late').length === 6);
  expect(await matins.status()).toMatchObject({
    healthy: true,
    workers: [{ identity: expect.stringMatching(`^${stack.worker.pid}@`) }],
  });
});
