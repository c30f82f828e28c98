import { recallRun } from '../../activities/runs';
import { firingId } from '../../src/protocol/names';
import { tempFolder } from '../support/folders';
import { NEVER, soon, useStack } from '../support/stack';
import { until } from '../support/wait';

// One host's worker dies with runs armed on it, while a worker on another host keeps the workflows going.
const stack = useStack({ minuteMs: 1000 });
const runs: Record<string, string> = {};
let dueAt: number;
let answers: { hold: string[]; pause: string[] };

beforeAll(async () => {
  const { matins, witness, temporal, worker } = stack;
  const [first, at] = [soon(8), soon(22)];
  dueAt = Date.parse(at);
  const twice = [dueAt, dueAt + 2000].map((instant) => new Date(instant).getUTCSeconds());
  const timings = {
    started: { at: first },
    moved: { at },
    paused: { at },
    overtaken: { cron: `${twice.join()} * * * *` },
  };
  await Promise.all(
    Object.entries(timings).map(async ([name, timing]) => {
      const stages = [{ name: 'only', cmd: name === 'started' ? witness.hold(name) : witness.pass(name) }];
      const { id } = await matins.automations.create({ name, tenant: name, ...timing, stages });
      runs[name] = firingId(id, name === 'started' ? Date.parse(first) : dueAt);
      await stack.armed(runs[name]);
    }),
  );
  await Promise.all([witness.nth('started').then(worker.kill), stack.startWorker({ MATINS_HOME: tempFolder() })]);
  await until(() => temporal.workflow.getHandle('matins:control').query('ping').then(Date.now));

  const recall = () => recallRun(matins.context, runs.started, { id: 'retried', serial: 0, awaitEnd: false });
  const [hold, pause] = await Promise.all([
    matins.holds.set({ tenant: 'started' }),
    matins.automations.pause('local/paused'),
    matins.automations.update('local/moved', NEVER),
    recall(),
    recall(),
  ]);
  answers = { hold: hold.going, pause: pause.going };
  await until(() => Date.now() > dueAt + 2000);
  // Any message makes an automation take note of the instants that have passed.
  await Promise.all([
    temporal.workflow.getHandle('local/moved').signal('renew'),
    temporal.workflow.getHandle('local/overtaken').signal('renew'),
    matins.automations.resume('local/paused'),
  ]);
  await stack.records('overtaken', 1);
  await stack.startWorker();
});

const resultOf = (name: string) => stack.temporal.workflow.getHandle(runs[name]).result();

test('a hold names a run that started on a host that does not answer', async () => {
  expect(answers.hold).toEqual([runs.started]);
  stack.witness.seen('started')[0].release();
  expect(await resultOf('started')).toMatchObject({ status: 'succeeded' });
  expect(stack.witness.seen('started')).toHaveLength(1);
});

test('a recall that is retried does not begin its wait again', async () => {
  const { events } = await stack.temporal.workflow.getHandle(runs.started).fetchHistory();
  const updates = events!.map((event) => event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest);
  expect(updates.filter((update) => update?.input?.name === 'recall')).toHaveLength(1);
});

test('an instant that an edit removed does not fire when the host comes back', async () => {
  expect(await resultOf('moved')).toBeNull();
  expect(stack.witness.seen('moved')).toEqual([]);
});

test('an instant that fell in a pause is not replayed when the host comes back', async () => {
  expect(answers.pause).toEqual([runs.paused]);
  expect(await resultOf('paused')).toMatchObject({ status: 'skipped', reason: 'paused' });
  expect(stack.witness.seen('paused')).toEqual([]);
});

test('a firing that a newer one has overtaken is not replayed when the host comes back', async () => {
  expect(await resultOf('overtaken')).toMatchObject({ status: 'skipped', reason: 'missed' });
  expect(stack.witness.seen('overtaken').map(({ payload }) => payload.runId)).not.toContain(runs.overtaken);
});
