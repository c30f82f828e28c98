import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setSecret } from '../../src/host/secrets';
import { firingId } from '../../src/protocol/names';
import { createRemote } from '../support/git';
import { NEVER, soon, useStack } from '../support/stack';
import { until } from '../support/wait';

const stack = useStack({ env: { MATINS_POLL_INTERVAL: '1h', MATINS_PROTECTED_TARGETS: 'prod-db' } });

const entry = (name: string, more: object = {}, cmd = 'true') => ({
  name,
  ...NEVER,
  stages: [{ name: 'only', cmd }],
  ...more,
});
const recipe = (...schedules: object[]) => ({ 'matins.yaml': JSON.stringify({ schedules }, null, 1) });
const fixture = (name: string) => readFileSync(join(__dirname, '../fixtures/recipes', name), 'utf8');
const standing = async (id: string) => (await stack.temporal.workflow.getHandle(id).describe()).memo!.standing;

test('the sample recipes are adopted as they are, whatever the default branch is called', async () => {
  const { repos, automations } = stack.matins;
  const team = await repos.add(
    createRemote({ 'matins.yml': fixture('team.yaml') }, { name: 'team', branch: 'develop' }).url,
  );
  expect(team).toMatchObject({
    branch: 'develop',
    errors: [],
    automations: ['team/dependency-upgrades', 'team/uptime'],
  });
  const { url } = createRemote({ '.slipstream.json': fixture('slipstream.json') }, { name: 'slip' });
  await repos.add(url);
  await automations.pause('team/*');
  expect(await automations.get('link-check')).toMatchObject({
    id: 'slip/link-check',
    tenant: 'acme',
    owner: { kind: 'repo' },
    enabled: true,
  });
  await repos.add(url, { tenant: 'other' });
  expect((await automations.get('link-check')).tenant).toBe('other');

  await repos.remove('slip');
  expect((await repos.list()).map(({ name }) => name)).toEqual(['team']);
  expect(await automations.get('link-check')).toMatchObject({ enabled: false, nextRun: null });
});

test('a repo that cannot be added changes nothing', async () => {
  const { repos } = stack.matins;
  const before = await repos.list();
  await expect(repos.add('/no/such/repo.git')).rejects.toMatchObject({ code: 'checkout_failed' });
  await expect(repos.add('--upload-pack=touch pwned')).rejects.toThrow(/-/);
  await expect(repos.add(createRemote({ a: '' }).url, { name: 'local' })).rejects.toMatchObject({
    code: 'invalid_input',
  });
  await expect(repos.add(createRemote({ a: '' }, { name: 'team' }).url)).rejects.toMatchObject({
    code: 'already_exists',
  });
  expect(await repos.list()).toEqual(before);
});

test('an invalid push leaves the last good schedules, and a firing judges its own entry again', async () => {
  const { repos, automations } = stack.matins;
  const remote = createRemote(recipe(entry('one'), entry('two', {}, 'echo old')), { name: 'strict' });
  const { adoptedCommit } = await repos.add(remote.url);
  const broken = remote.commit(
    recipe(
      entry('one', {}, `psql prod-db; ${stack.witness.pass('forbidden')}`),
      entry('two', {}, 'echo new'),
      entry('three'),
    ),
  );
  const synced = await repos.sync('strict');
  expect(synced).toMatchObject({
    head: broken,
    adoptedCommit,
    errors: [{ code: 'forbidden_stage', file: 'matins.yaml', line: expect.any(Number) }],
  });
  expect(await repos.list()).toContainEqual(synced);
  expect((await automations.list({ repo: 'strict' })).map(({ name, stages }) => [name, stages[0].cmd])).toEqual([
    ['one', 'true'],
    ['two', 'echo old'],
  ]);

  expect(await stack.runNow('strict/one')).toMatchObject({
    reason: 'invalid_recipe',
    commit: broken,
    message: expect.stringContaining('forbidden_stage'),
  });
  expect(stack.witness.seen('forbidden')).toEqual([]);
  expect(await stack.matins.runs.logs((await stack.runNow('strict/two')).id)).toBe('old\n');

  remote.commit({ 'matins.yaml': 'schedules: [' });
  await repos.sync('strict');
  expect((await stack.runNow('strict/two')).reason).toBe('invalid_recipe');
  remote.commit(recipe(entry('two', {}, 'echo newest')));
  expect(await stack.matins.runs.logs((await stack.runNow('strict/two')).id)).toBe('newest\n');
  expect((await repos.sync('strict')).errors).toEqual([]);
  const alerts = () => stack.matins.alerts().then((all) => all.filter(({ repo }) => repo === 'strict'));
  await until(async () => (await alerts())[0].resolvedAt);
  expect(await alerts()).toMatchObject([{ kind: 'recipe' }]);
});

test('a vanished entry is disabled with its history, streak and pause intact; an unchanged one is not touched', async () => {
  const { repos, automations, runs } = stack.matins;
  const remote = createRemote(recipe(entry('red', {}, 'false'), entry('same')), { name: 'fade' });
  await repos.add(remote.url);
  await stack.runNow('red');
  await automations.pause('red');
  const untouched = await standing('fade/same');

  remote.commit(recipe(entry('same')));
  await repos.sync('fade');
  expect(await automations.get('red')).toMatchObject({ enabled: false, retired: true, failureStreak: 1 });
  expect((await stack.matins.why('red')).summary).toContain('vanished');
  remote.commit(recipe(entry('same'), entry('red', {}, 'false')));
  await repos.sync('fade');
  expect(await automations.get('red')).toMatchObject({ enabled: true, paused: true, failureStreak: 1 });
  expect(await runs.list({ automation: 'red' })).toHaveLength(1);
  expect(await standing('fade/same')).toEqual(untouched);
});

test("neither the operator nor a recipe can take the other's automation, and a recipe gets no secret granted to '*'", async () => {
  const { repos, automations } = stack.matins;
  setSecret(stack.home, '*', 'SHARED', 'for-the-operator-only');
  const stages = [{ name: 'only', secrets: ['SHARED'], cmd: 'true' }];
  const remote = createRemote(recipe(entry('theirs', { stages })), { name: 'both' });
  await repos.add(remote.url);
  await automations.create(entry('mine', { repo: remote.url, stages }));
  expect([(await stack.runNow('mine')).status, (await stack.runNow('theirs')).reason]).toEqual([
    'succeeded',
    'secret_missing',
  ]);

  const file = recipe(entry('fresh', { repo: remote.url }), entry('theirs', { repo: remote.url }))['matins.yaml'];
  await expect(automations.apply('/ops/a.yaml', file)).rejects.toMatchObject({ code: 'already_exists' });
  await expect(automations.delete('theirs')).rejects.toMatchObject({ code: 'repo_owned' });
  await expect(automations.update('theirs', { enabled: false })).rejects.toMatchObject({ code: 'repo_owned' });
  remote.commit(recipe(entry('new'), entry('mine')));
  expect((await repos.sync('both')).errors).toMatchObject([{ code: 'already_exists' }]);
  expect((await automations.list({ repo: 'both' })).map(({ name, enabled }) => [name, enabled])).toEqual([
    ['mine', true],
    ['theirs', true],
  ]);
});

test('a push just before the instant neither loses nor doubles the firing', async () => {
  const at = soon(12);
  const remote = createRemote(recipe(entry('near', { at }, stack.witness.pass('near-old'))), { name: 'near' });
  await stack.matins.repos.add(remote.url);
  await stack.armed(firingId('near/near', Date.parse(at)));
  const pushed = remote.commit(recipe(entry('near', { at }, stack.witness.pass('near-new'))));
  await stack.matins.call('repos.notify', { name: 'near' });
  expect(await stack.records('near/near', 1)).toMatchObject([{ status: 'succeeded', commit: pushed }]);
  expect([stack.witness.seen('near-old').length, stack.witness.seen('near-new').length]).toEqual([0, 1]);
});

test('one applied schedule covers a list of repos, and the file stays the truth', async () => {
  const { automations } = stack.matins;
  const urls = ['api', 'web'].map((name) => createRemote({ a: '' }, { name }).url);
  const apply = async (...schedules: object[]) =>
    (await automations.apply('/ops/fleet.yaml', JSON.stringify({ schedules }))).changes.map(
      ({ id, change }) => `${id} ${change}`,
    );
  expect(await apply(entry('deps', { repo: urls }))).toEqual(['api/deps created', 'web/deps created']);
  await expect(automations.get('deps')).rejects.toMatchObject({ code: 'ambiguous' });
  expect((await automations.pause('*/deps')).automations.map(({ paused }) => paused)).toEqual([true, true]);
  const { runs } = await stack.matins.call('automations.triggerMatching', { id: '*/deps' });
  expect(runs.map(({ automation }) => automation)).toEqual(['api/deps', 'web/deps']);

  expect(await apply(entry('deps', { repo: urls[0] }))).toEqual(['api/deps unchanged', 'web/deps disabled']);
  expect(await apply(entry('deps', { repo: urls }, 'false'))).toEqual(['api/deps updated', 'web/deps restored']);
  expect((await automations.get('web/deps')).paused).toBe(true);
});

test('polling adopts a push by itself, and whole, across a crash in the middle', async () => {
  const { repos, automations } = stack.matins;
  const env = { MATINS_POLL_INTERVAL: '1s', MATINS_MAX_SCHEDULES: '60' };
  await stack.worker.stop();
  await stack.startWorker(env);
  const remote = createRemote(null, { name: 'many' });
  expect(await repos.add(remote.url)).toMatchObject({ head: null, errors: [] });
  const pushed = remote.commit(recipe(...Array.from({ length: 60 }, (_, index) => entry(`job-${index}`))));
  await until(() => stack.temporal.workflow.getHandle('many/job-0').describe(), undefined, undefined, 1);
  await stack.worker.kill();
  await stack.startWorker(env);
  await until(async () => (await repos.list()).some(({ adoptedCommit }) => adoptedCommit === pushed));
  expect(await automations.list({ repo: 'many' })).toHaveLength(60);
});
