import { firingId } from '../../src/protocol/names';
import { NEVER, soon, useStack } from '../support/stack';
import { until } from '../support/wait';

const stack = useStack({ minuteMs: 1000 });

test('a firing starts at its instant, once, and leaves a whole record', async () => {
  const { matins, witness } = stack;
  const at = soon();
  const stages = [{ name: 'hello', cmd: `echo héllo; ${witness.pass('whole')}` }];
  const { id, nextRun } = await matins.automations.create({ name: 'whole', at, externalId: 'ticket-7', stages });
  expect({ id, nextRun }).toEqual({ id: 'local/whole', nextRun: at });

  const [record] = await stack.records(id, 1);
  const runId = `local/whole@${at.replace('.000', '')}`;
  expect(record).toMatchObject({
    id: runId,
    automation: id,
    trigger: 'schedule',
    status: 'succeeded',
    reason: null,
    dueAt: at,
  });
  expect(record).toMatchObject({
    commit: null,
    costUsd: 0,
    publish: null,
    stages: [{ name: 'hello', status: 'succeeded', exitCode: 0 }],
  });
  expect(record.latenessMs).toBe(Date.parse(record.startedAt!) - Date.parse(at));
  expect(record.latenessMs).toBeGreaterThanOrEqual(0);

  const [sighting, ...repeats] = witness.seen('whole');
  expect(repeats).toEqual([]);
  expect(sighting.at).toBeGreaterThanOrEqual(Date.parse(at));
  expect(sighting.payload).toEqual({
    timestamp: at,
    upcoming: [],
    timezone: 'UTC',
    scheduleId: id,
    externalId: 'ticket-7',
    runId,
    trigger: 'schedule',
  });
  expect(await matins.runs.logs(runId)).toBe('héllo\n');
  expect(await until(async () => (await matins.automations.get(id)).lastRun)).toMatchObject({
    id: runId,
    status: 'succeeded',
  });
  expect((await matins.automations.get(id)).nextRun).toBeNull();
});

test('two workers and an automation that is started twice over give one run', async () => {
  const { matins, witness, temporal } = stack;
  const second = await stack.startWorker();
  const at = soon();
  const schedule = {
    name: 'twice',
    at,
    deduplicationKey: 'twice',
    stages: [{ name: 'only', cmd: witness.pass('twice') }],
  };
  await Promise.all([matins.automations.create(schedule), matins.automations.create(schedule)]);
  const handle = temporal.workflow.getHandle('local/twice');
  const { memo } = await handle.describe();
  await stack.records('local/twice', 1);

  // Started again with its first state, it has no watermark to protect it: only the run's id does.
  await handle.terminate();
  const again = await temporal.workflow.start('automation', {
    workflowId: 'local/twice',
    taskQueue: 'matins',
    args: [memo],
    memo,
  });
  await until(async () =>
    (await again.fetchHistory()).events!.some((event) => event.startChildWorkflowExecutionFailedEventAttributes),
  );
  expect(await stack.records('local/twice', 1)).toMatchObject([
    { id: firingId('local/twice', Date.parse(at)), status: 'succeeded' },
  ]);
  expect(witness.seen('twice')).toHaveLength(1);
  await second.stop();
});

test('lastTimestamp is absent at first and then exact, across continue-as-new and an edit', async () => {
  const { matins, witness, temporal } = stack;
  const { id } = await matins.automations.create({
    name: 'chain',
    cron: '*/2 * * * *',
    stages: [{ name: 'only', cmd: witness.pass('chain') }],
  });
  const firstRun = (await temporal.workflow.getHandle(id).describe()).runId;
  await witness.nth('chain', 2);
  await temporal.workflow.getHandle(id).signal('renew');
  await witness.nth('chain', 3);
  expect((await temporal.workflow.getHandle(id).describe()).runId).not.toBe(firstRun);
  await matins.automations.update(id, { cron: '*/3 * * * *' });
  const newest = await witness.nth('chain', witness.seen('chain').length + 2);
  await matins.automations.delete(id);

  const payloads = witness.seen('chain').map(({ payload }) => payload);
  expect(payloads[0]).not.toHaveProperty('lastTimestamp');
  expect(payloads.slice(1).map(({ lastTimestamp }) => lastTimestamp)).toEqual(
    payloads.slice(0, -1).map(({ timestamp }) => timestamp),
  );
  expect(newest.payload.lastSuccess).toEqual({ timestamp: newest.payload.lastTimestamp, commit: null });
  const gaps = newest.payload.upcoming.map((instant) => Date.parse(instant) - Date.parse(newest.payload.timestamp));
  expect(gaps).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10].map((n) => n * 3000));
});

test('an edit never fires an instant that has passed, and reaches the run that is waiting', async () => {
  const { matins, witness } = stack;
  const { id } = await matins.automations.create({
    name: 'edit',
    ...NEVER,
    stages: [{ name: 'only', cmd: witness.pass('edit-old') }],
  });
  const passed = soon(1);
  await until(() => Date.now() > Date.parse(passed));
  await matins.automations.update(id, { at: passed });

  const at = soon(8);
  await matins.automations.update(id, { at });
  await stack.armed(firingId(id, Date.parse(at)));
  await matins.automations.update(id, { stages: [{ name: 'only', cmd: witness.pass('edit-new') }] });
  expect(await stack.records(id, 1)).toMatchObject([{ dueAt: at, status: 'succeeded' }]);
  expect(witness.seen('edit-old')).toEqual([]);
  expect(witness.seen('edit-new')).toHaveLength(1);
});

test('a spread moves the start and not the id, and lateness counts from there', async () => {
  const { matins, witness } = stack;
  const at = soon(2);
  const { id, limits, nextRun } = await matins.automations.create({
    name: 'spread',
    at,
    spread: '6s',
    stages: [{ name: 'only', cmd: witness.pass('spread') }],
  });
  expect(limits.offsetMs).toBeGreaterThan(0);
  const startAt = Date.parse(at) + limits.offsetMs;
  expect(Date.parse(nextRun!)).toBe(startAt);
  const [record] = await stack.records(id, 1);
  expect(record).toMatchObject({
    id: firingId(id, Date.parse(at)),
    dueAt: at,
    latenessMs: Date.parse(record.startedAt!) - startAt,
  });
  expect(witness.seen('spread')[0].at).toBeGreaterThanOrEqual(startAt);
});

test('pause, resume and run work as bare signals, and junk jams nothing', async () => {
  const { matins, witness, temporal } = stack;
  const { id } = await matins.automations.create({
    name: 'signals',
    ...NEVER,
    stages: [{ name: 'only', cmd: witness.hold('signals') }],
  });
  const handle = temporal.workflow.getHandle(id);
  const bombard = async (workflowId: string, names: string[]) => {
    for (const signalName of names) {
      for (const junk of [null, 7, { turn: [] }])
        await temporal.workflow.getHandle(workflowId).signal(signalName, junk, junk);
      const payloads = [{ metadata: { encoding: Buffer.from('json/plain') }, data: Buffer.from('{not json') }];
      await temporal.workflowService.signalWorkflowExecution({
        namespace: 'matins',
        workflowExecution: { workflowId },
        signalName,
        input: { payloads },
      });
    }
  };
  await bombard(id, ['runEnded', 'stoodDown', 'nonsense']);
  await bombard('matins:control', ['announce', 'quota', 'settle']);
  for (const junk of [undefined, 'text', { id, schedule: {} }]) {
    await expect(handle.executeUpdate('put', { args: [junk] })).rejects.toThrow();
  }
  await expect(handle.executeUpdate('run', { args: [{ id: 5 }] })).rejects.toThrow();

  await handle.signal('pause', { stray: 'input' });
  await until(async () => (await matins.automations.get(id)).paused);
  await handle.signal('run');
  const stage = await witness.nth('signals');
  await bombard(stage.payload.runId, ['grant', 'dismiss', 'stageStarted', 'reattach']);
  await handle.signal('run');
  await stack.records(id, 1);
  stage.release();
  await handle.signal('resume');
  await until(async () => !(await matins.automations.get(id)).paused);
  expect(await stack.records(id, 2)).toMatchObject([
    { trigger: 'manual', status: 'succeeded' },
    { trigger: 'manual', reason: 'overlap' },
  ]);
  expect((await matins.status()).healthy).toBe(true);
});

test("a reset in Temporal's Web UI starts no stage again", async () => {
  const { matins, witness, temporal } = stack;
  const stages = [{ name: 'only', cmd: `${witness.pass('reset')}; false` }];
  const { id } = await stack.runNow((await matins.automations.create({ name: 'reset', ...NEVER, stages })).id);
  await temporal.workflowService.resetWorkflowExecution({
    namespace: matins.context.server.namespace,
    workflowExecution: { workflowId: id },
    workflowTaskFinishEventId: 4,
    requestId: 'reset',
  });
  expect(await matins.runs.wait(id)).toMatchObject({ reason: 'lost', message: expect.stringContaining('was reset') });
  expect(witness.seen('reset')).toHaveLength(1);
});
