import { firingId } from '../../src/protocol/names';
import { NEVER, soon, useStack } from '../support/stack';
import { until } from '../support/wait';

const stack = useStack({ minuteMs: 1000 });

async function waiting(name: string, seconds = 12) {
  const at = soon(seconds);
  const { id } = await stack.matins.automations.create({
    name,
    at,
    stages: [{ name: 'only', cmd: stack.witness.pass(name) }],
  });
  const runId = firingId(id, Date.parse(at));
  await stack.armed(runId);
  return { id, at, runId };
}

const closed = (runId: string) => stack.temporal.workflow.getHandle(runId).result();

describe('a run that was begun ahead of its instant', () => {
  test.concurrent('is stopped by a pause, and says so', async () => {
    const { id } = await waiting('paused');
    expect((await stack.matins.automations.pause(id)).going).toEqual([]);
    expect(await stack.records(id, 1)).toMatchObject([{ status: 'skipped', reason: 'paused' }]);
    expect(stack.witness.seen('paused')).toEqual([]);
  });

  test.concurrent('still fires after a pause and a resume', async () => {
    const { id, at } = await waiting('resumed');
    await stack.matins.automations.pause(id);
    await stack.matins.automations.resume(id);
    expect(await stack.records(id, 1)).toMatchObject([{ dueAt: at, status: 'succeeded' }]);
    expect(stack.witness.seen('resumed')).toHaveLength(1);
  });

  test.concurrent('still fires after an edit there and back', async () => {
    const { id, at } = await waiting('back');
    await stack.matins.automations.update(id, NEVER);
    await stack.matins.automations.update(id, { at });
    expect(await stack.records(id, 1)).toMatchObject([{ dueAt: at, status: 'succeeded' }]);
    expect(stack.witness.seen('back')).toHaveLength(1);
  });

  test.concurrent('still fires after a delete and a create', async () => {
    const { id, at } = await waiting('reborn');
    await stack.matins.automations.delete(id);
    await expect(stack.matins.automations.get(id)).rejects.toMatchObject({ code: 'not_found' });
    await stack.matins.automations.create({
      name: 'reborn',
      at,
      stages: [{ name: 'only', cmd: stack.witness.pass('reborn-again') }],
    });
    await stack.witness.nth('reborn-again');
    expect(stack.witness.seen('reborn')).toEqual([]);
  });

  test.concurrent('leaves no record when it is no longer due', async () => {
    const { id, runId } = await waiting('moved');
    await stack.matins.automations.update(id, NEVER);
    expect(await closed(runId)).toBeNull();
    await until(async () => (await stack.matins.runs.list({ automation: id })).length === 0);
    await expect(stack.matins.runs.get(runId)).rejects.toMatchObject({ code: 'not_found' });
    expect(stack.witness.seen('moved')).toEqual([]);
  });

  test.concurrent('gives way to a manual run, and fires after it', async () => {
    const { id } = await waiting('manual', 14);
    expect(await stack.runNow(id)).toMatchObject({ trigger: 'manual', status: 'succeeded', latenessMs: null });
    expect(await stack.records(id, 2)).toMatchObject([
      { trigger: 'manual' },
      { trigger: 'schedule', status: 'succeeded' },
    ]);
    expect(stack.witness.seen('manual')[1].payload).not.toHaveProperty('lastTimestamp');
  });

  test.concurrent('can be cancelled, and is not begun again', async () => {
    const { id, at, runId } = await waiting('cancelled');
    expect(await stack.matins.runs.cancel(runId)).toMatchObject({ status: 'cancelled', startedAt: null });
    await until(() => Date.now() > Date.parse(at));
    await stack.runNow(id);
    expect(stack.witness.seen('cancelled').map(({ payload }) => payload.trigger)).toEqual(['manual']);
  });
});

describe('overlap', () => {
  const holding = (name: string, timing: object = { cron: '*/3 * * * *' }) =>
    stack.matins.automations.create({ name, ...timing, stages: [{ name: 'only', cmd: stack.witness.hold(name) }] });

  test.concurrent('a firing is skipped while a run is in flight, and a manual run is refused', async () => {
    const { id } = await holding('busy');
    const stage = await stack.witness.nth('busy');
    await expect(stack.matins.automations.trigger(id)).rejects.toMatchObject({ code: 'overlap' });
    const [skip] = await stack.records(id, 1);
    expect(skip).toMatchObject({
      status: 'skipped',
      reason: 'overlap',
      message: expect.stringContaining(stage.payload.runId),
    });
    expect((await stack.matins.automations.pause(id)).going).toEqual([stage.payload.runId]);
    stage.release();
    expect(await stack.matins.runs.wait(stage.payload.runId)).toMatchObject({ status: 'succeeded' });
    expect((await stack.matins.automations.get(id)).failureStreak).toBe(0);
  });

  test.concurrent('a run that ends just before the instant causes no skip', async () => {
    const at = soon(12);
    const { id } = await holding('close', { at });
    await stack.matins.automations.trigger(id);
    const manual = await stack.witness.nth('close');
    await until(() => Date.now() > Date.parse(at) - 700);
    manual.release();
    (await stack.witness.nth('close', 2)).release();
    expect(await stack.records(id, 2)).toMatchObject([{ status: 'succeeded' }, { dueAt: at, status: 'succeeded' }]);
  });

  test.concurrent("a run's end is not lost to continue-as-new", async () => {
    const { id } = await holding('carried', NEVER);
    const handle = stack.temporal.workflow.getHandle(id);
    const run = await stack.matins.automations.trigger(id);
    const stage = await stack.witness.nth('carried');
    const before = (await handle.describe()).runId;
    await handle.signal('renew');
    await until(async () => (await handle.describe()).runId !== before);
    await expect(stack.matins.automations.trigger(id)).rejects.toMatchObject({ code: 'overlap' });
    stage.release(1);
    await until(async () => (await stack.matins.automations.get(id)).lastRun);
    expect(await stack.matins.automations.get(id)).toMatchObject({
      failureStreak: 1,
      lastRun: { id: run.id, status: 'failed' },
    });
  });

  test.concurrent('a run that was terminated by hand blocks nothing, and its stage is ended', async () => {
    const { id } = await holding('terminated', NEVER);
    const handle = stack.temporal.workflow.getHandle(id);
    const run = await stack.matins.automations.trigger(id);
    const stage = await stack.witness.nth('terminated');
    const before = (await handle.describe()).runId;
    await handle.signal('renew');
    await until(async () => (await handle.describe()).runId !== before);
    await stack.temporal.workflow.getHandle(run.id).terminate();

    await stack.matins.automations.update(id, { at: soon() });
    (await stack.witness.nth('terminated', 2)).release();
    expect(await stack.records(id, 2)).toMatchObject([
      { id: run.id, status: 'cancelled' },
      { trigger: 'schedule', status: 'succeeded' },
    ]);
    await until(() => stage.gone);
  });
});

test('a pause is covered by records on resume, and nothing is replayed', async () => {
  const { matins, witness } = stack;
  const { id } = await matins.automations.create({
    name: 'gap',
    cron: '* * * * *',
    stages: [{ name: 'only', cmd: witness.pass('gap') }],
  });
  await matins.automations.pause(id);
  const pausedAt = Date.now();
  await until(() => Date.now() > pausedAt + 4500);
  const resumedAt = Date.now();
  await matins.automations.resume(id);
  const records = await stack.records(id, (ended) =>
    ended.some(({ dueAt, status }) => Date.parse(dueAt) > resumedAt && status === 'succeeded'),
  );
  await matins.automations.delete(id);

  expect(records.some(({ reason, count }) => reason === 'paused' && count! >= 3)).toBe(true);
  expect(
    witness
      .seen('gap')
      .filter(({ payload }) => Date.parse(payload.timestamp) > pausedAt && Date.parse(payload.timestamp) < resumedAt),
  ).toEqual([]);
  const covered = records.filter(({ dueAt }) => Date.parse(dueAt) < resumedAt);
  const starts = covered.map(({ dueAt }) => Date.parse(dueAt));
  expect(starts.slice(1)).toEqual(covered.slice(0, -1).map(({ dueAt, count = 1 }) => Date.parse(dueAt) + count * 1000));
});
