import { firingId } from '../../src/protocol/names';
import { NEVER, soon, useStack } from '../support/stack';
import { until } from '../support/wait';

const stack = useStack({ minuteMs: 1000, env: { MATINS_SLOTS: '1' } });
const create = (name: string, timing: object, cmd = stack.witness.pass(name)) =>
  stack.matins.automations.create({ name, ...timing, stages: [{ name: 'only', cmd }] });

test('a run that waits for its instant does not keep one that is due from the only slot', async () => {
  const at = soon(12);
  await create('ahead', { at });
  await stack.armed(firingId('local/ahead', Date.parse(at)));
  await create('now', NEVER);
  await stack.runNow('now');
  expect(stack.witness.seen('ahead')).toEqual([]);
  expect(await stack.records('ahead', 1)).toMatchObject([{ status: 'succeeded' }]);
});

test('a queued run is not judged by the grace again, gives up at its queueTimeout, and yields to the next firing', async () => {
  const { matins, witness } = stack;
  await create('hog', NEVER, witness.hold('hog'));
  await matins.automations.trigger('hog');
  const hog = await witness.nth('hog');
  const at = soon(2);
  await create('patient', { at, grace: '3s' });
  await create('hasty', { at, queueTimeout: '1s' });
  await create('frequent', { cron: '*/3 * * * *' });

  expect(await stack.records('hasty', 1)).toMatchObject([{ status: 'skipped', reason: 'queue_timeout' }]);
  const yielded = await stack.records('frequent', 2);
  expect(yielded.map(({ reason }) => reason)).toEqual(yielded.map(() => 'queue_timeout'));
  await until(() => Date.now() > Date.parse(at) + 3500);
  expect(await matins.runs.list({ automation: 'patient' })).toMatchObject([
    { status: 'queued', message: 'Waiting for a free slot.' },
  ]);

  await matins.automations.update('patient', { stages: [{ name: 'only', cmd: witness.pass('patient-edited') }] });
  await matins.automations.pause('frequent');
  hog.release();
  const [patient] = await stack.records('patient', 1);
  expect(patient.status).toBe('succeeded');
  expect(patient.latenessMs).toBeGreaterThan(3000);
  expect(['patient', 'patient-edited', 'hasty', 'frequent'].map((label) => witness.seen(label).length)).toEqual([
    0, 1, 0, 0,
  ]);
});

test('a queued run can be cancelled', async () => {
  const { matins, witness } = stack;
  await matins.automations.trigger('hog');
  const hog = await witness.nth('hog', 2);
  const queued = await matins.automations.trigger('now');
  expect(await matins.runs.cancel(queued.id)).toMatchObject({ status: 'cancelled', startedAt: null });
  hog.release();
  expect((await stack.runNow('now')).status).toBe('succeeded');
});
