import { firingId } from '../../src/protocol/names';
import { createRemote } from '../support/git';
import { NEVER, soon, useStack } from '../support/stack';
import { until } from '../support/wait';

const stack = useStack({ env: { MATINS_ALLOWED_REPOS: 'ok-*' } });

const schedule = (name: string, more: object, cmd = stack.witness.pass(name)) => ({
  name,
  stages: [{ name: 'only', cmd }],
  ...more,
});
const create = (...args: Parameters<typeof schedule>) => stack.matins.automations.create(schedule(...args));
const repoNamed = (name: string) => createRemote({ a: '' }, { name }).url;

test('a hold on a tenant or a repo stops the runs that wait, only those, and so does the allowlist', async () => {
  const { holds, automations } = stack.matins;
  const at = soon(18);
  const waiting = [
    await create('tenant', { at, tenant: 'acme' }),
    await create('repo', { at, repo: repoNamed('ok-bad') }),
    await create('free', { at, repo: repoNamed('ok-good') }),
  ];
  await create('unlisted', { at, repo: repoNamed('stranger') });
  for (const { id } of waiting) await stack.armed(firingId(id, Date.parse(at)));
  expect(await holds.set({ tenant: 'acme', reason: 'unpaid' })).toMatchObject({ automations: 1, going: [] });
  await holds.set({ repo: 'OK-bad', reason: 'quarantine' });

  for (const [name, cause] of [
    ['tenant', 'unpaid'],
    ['repo', 'quarantine'],
    ['unlisted', 'allowlist'],
  ]) {
    expect(await stack.records(name, 1)).toMatchObject([
      { status: 'skipped', reason: 'held', message: expect.stringContaining(cause) },
    ]);
  }
  await stack.records('free', 1);
  await expect(automations.trigger('tenant')).rejects.toMatchObject({ code: 'held' });
  expect((await stack.runNow('unlisted')).reason).toBe('held');
  await expect(holds.release()).rejects.toMatchObject({ code: 'not_found' });
  await holds.release({ tenant: 'acme' });
  expect((await holds.release({ repo: 'ok-bad' })).holds).toEqual([]);
  expect((await stack.runNow('tenant')).status).toBe('succeeded');
  expect(stack.witness.sightings.map(({ label, payload }) => `${label} ${payload.trigger}`)).toEqual([
    'free schedule',
    'tenant manual',
  ]);
});

test('a hold names the run that is going, and with cancel it is the kill switch', async () => {
  const { holds, automations, runs } = stack.matins;
  await create('going', NEVER, stack.witness.hold('going'));
  const { id } = await automations.trigger('going');
  const stage = await stack.witness.nth('going');
  expect(await holds.set()).toMatchObject({ going: [id], cancelled: [] });
  expect(stage.gone).toBe(false);
  expect(await holds.set({ cancel: true, reason: 'incident' })).toMatchObject({ going: [], cancelled: [id] });
  expect((await runs.wait(id)).status).toBe('cancelled');
  await until(() => stage.gone);
});

test('a hold survives restarts and the end of its workflow; adoption goes on under it', async () => {
  const { holds, repos } = stack.matins;
  await stack.worker.kill();
  await stack.temporal.workflow.getHandle('matins:control').terminate();
  await stack.killAndRestartServer();
  await stack.startWorker();
  expect(await until(() => holds.list())).toMatchObject([{ reason: 'incident' }]);

  const at = soon(12);
  await repos.add(
    createRemote({ 'matins.json': JSON.stringify({ schedules: [schedule('ready', { at })] }) }, { name: 'ok-new' }).url,
  );
  expect((await stack.matins.why('ready')).summary).toContain('incident');
  await holds.release();
  expect(await stack.records('ready', 1)).toMatchObject([{ dueAt: at, status: 'succeeded' }]);
});
