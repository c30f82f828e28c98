import { existsSync, readFileSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { findOnPath } from '../../src/host/programs';
import { tempFolder } from '../support/folders';
import { createRemote } from '../support/git';
import { NEVER, useStack } from '../support/stack';
import { until } from '../support/wait';

const stack = useStack();

async function underway(name: string, more: object = {}) {
  const { matins, witness } = stack;
  const stages = [
    { name: 'long', cmd: `echo before; ${witness.hold(name)}; code=$?; echo after; exit $code` },
    { name: 'next', needs: ['long'], cmd: witness.pass(`${name}-next`) },
  ];
  await matins.automations.create({ name, ...NEVER, stages, ...more });
  const { id } = await matins.automations.trigger(name);
  return { id, stage: await witness.nth(name) };
}

test.each(['kill', 'stop'] as const)(
  'a stage outlives a worker ended by %s, and the next reports its true result',
  async (how) => {
    const [passing, failing, late] = [
      await underway(`${how}-a`),
      await underway(`${how}-b`),
      await underway(`${how}-c`, { timeout: '3s' }),
    ];
    await stack.worker[how]();
    // The deadline is kept with no worker alive.
    await until(() => late.stage.gone);
    expect([passing.stage.gone, failing.stage.gone]).toEqual([false, false]);
    failing.stage.release(7);
    await stack.startWorker();
    passing.stage.release();

    const { runs } = stack.matins;
    expect(await runs.wait(passing.id)).toMatchObject({ status: 'succeeded' });
    expect(await runs.wait(failing.id)).toMatchObject({
      reason: 'stage_failed',
      stages: [{ exitCode: 7 }, { reason: 'blocked' }],
    });
    expect(await runs.wait(late.id)).toMatchObject({ reason: 'timeout' });
    expect(await runs.logs(passing.id)).toBe('before\nafter\n');
    expect(['a', 'b', 'c', 'a-next'].map((label) => stack.witness.seen(`${how}-${label}`).length)).toEqual([
      1, 1, 1, 1,
    ]);
  },
);

test('a dead supervisor gives lost, and never a second start', async () => {
  const { id, stage } = await underway('orphan');
  process.kill(parseInt(readFileSync(stack.home.work(id, 'stages/long/claim'), 'utf8')), 'SIGKILL');
  expect(await stack.matins.runs.wait(id)).toMatchObject({ status: 'failed', reason: 'lost' });
  await until(() => stage.gone);
  expect(stack.witness.seen('orphan')).toHaveLength(1);

  const again = await stack.matins.automations.trigger('orphan');
  (await stack.witness.nth('orphan', 2)).release();
  expect((await stack.matins.runs.wait(again.id)).status).toBe('succeeded');
});

test('a stage outlives the server', async () => {
  const { id, stage } = await underway('server');
  await stack.killAndRestartServer();
  stage.release();
  expect(await until(() => stack.matins.runs.wait(id))).toMatchObject({ status: 'succeeded' });
});

test('old logs are pruned, and the record says so', async () => {
  await stack.matins.automations.create({
    name: 'old',
    ...NEVER,
    stages: [{ name: 'only', cmd: 'echo the end; false' }],
  });
  const [old, recent] = [await stack.runNow('old'), await stack.runNow('old')];
  const longAgo = new Date(Date.now() - 31 * 86_400_000);
  utimesSync(stack.home.kept(old.id), longAgo, longAgo);
  await stack.worker.stop();
  await stack.startWorker();
  await until(() => !existsSync(stack.home.kept(old.id)));
  expect(existsSync(stack.home.kept(recent.id))).toBe(true);
  expect(await stack.matins.call('runs.logs', { id: old.id })).toMatchObject({
    chunks: [{ text: 'the end\n' }],
    note: expect.stringContaining('pruned'),
  });
});

test("where no sandbox can start, only the operator's shell-only automations run, until it is turned off", async () => {
  const { matins, witness } = stack;
  const broken = tempFolder();
  writeFileSync(
    join(broken, 'bwrap'),
    '#!/bin/sh\necho "bwrap: No permissions to create a new namespace" >&2\nexit 1\n',
    { mode: 0o755 },
  );
  await stack.worker.stop();
  await stack.startWorker({ PATH: `${broken}:${stack.env.PATH}` });

  const shell = { name: 'shell', cmd: witness.pass('unboxed') };
  await matins.automations.create({ name: 'own', ...NEVER, stages: [shell] });
  await matins.automations.create({
    name: 'agent',
    ...NEVER,
    stages: [shell, { name: 'think', needs: ['shell'], agent: 'claude', prompt: 'Hello' }],
  });
  await matins.repos.add(
    createRemote({ 'matins.json': JSON.stringify({ schedules: [{ name: 'theirs', ...NEVER, stages: [shell] }] }) }).url,
  );
  expect((await stack.runNow('own')).status).toBe('succeeded');
  for (const name of ['agent', 'theirs']) {
    expect(await stack.runNow(name)).toMatchObject({
      reason: 'sandbox_unavailable',
      message: expect.stringContaining('MATINS_SANDBOX=off'),
    });
  }
  expect(witness.seen('unboxed')).toHaveLength(1);

  await stack.worker.stop();
  await stack.startWorker({ PATH: `${broken}:${stack.env.PATH}`, MATINS_SANDBOX: 'off' });
  expect((await stack.runNow('theirs')).status).toBe('succeeded');
  expect(await stack.runNow('agent')).toMatchObject({
    reason: 'agent_missing',
    message: expect.stringContaining('npm install'),
  });
});

test('a full disk fails the run clearly, and the schedule lives on', async () => {
  // The worker gets a small disk of its own, mounted where only it can see.
  const home = tempFolder();
  await stack.worker.stop();
  const mount = `mount -t tmpfs -o size=2m none ${home} && exec "$@"`;
  await stack.startWorker({ MATINS_HOME: home }, [findOnPath('unshare')!, '-Urm', 'sh', '-c', mount, 'sh']);
  await stack.matins.automations.create({
    name: 'full',
    ...NEVER,
    stages: [{ name: 'only', cmd: 'head -c 9000000 /dev/zero | tr "\\0" x' }],
  });
  expect(await stack.runNow('full')).toMatchObject({
    status: 'failed',
    message: expect.stringMatching(/disk is full/),
  });
  const next = await stack.runNow('full');
  expect(next).toMatchObject({ status: 'failed', message: expect.stringMatching(/disk|no space/i) });
  expect((await stack.matins.status()).healthy).toBe(true);
});
