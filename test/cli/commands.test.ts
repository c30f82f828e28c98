import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '../support/folders';
import { createRemote, runGit } from '../support/git';
import { CLI, useStack } from '../support/stack';
import { launch, recipeFile, shell } from './helpers';

const stack = useStack();
const text = async (...args: string[]) => (await stack.cli(args)).stdout;
const json = async (...args: string[]) => {
  const { code, stdout } = await stack.cli([...args, '--json']);
  return { code, body: JSON.parse(stdout) };
};
const create = (schedule) => stack.matins.automations.create(schedule);

test('with nothing yet, each list says how to begin', async () => {
  const [list, runs, repos] = await Promise.all([text('list'), text('runs'), text('repo', 'list')]);
  expect([list, runs, repos]).toEqual(
    ['matins init', 'matins run', 'matins repo add'].map((hint) => expect.stringContaining(hint)),
  );
});

test('apply says what changed, when each fires and what it can cost', async () => {
  const folder = tempFolder();
  const stages = [{ name: 'think', agent: 'claude', prompt: 'Hi' }];
  const agent = shell('costly', '', { cron: '0 9 1 * *', timezone: 'Asia/Tokyo', stages, budget: { runUsd: 2 } });
  const first = await text('apply', recipeFile([agent, shell('plain')], folder));
  expect(first).toMatch(/created +local\/costly .* 09:00 \S+ \(00:00 UTC, in /);
  expect(first).toMatch('Worst-case monthly spend: $2.00.');

  const { body } = await json('apply', recipeFile([shell('plain')], folder));
  expect(body.map(({ id, change }) => `${id} ${change}`)).toEqual(['local/plain unchanged', 'local/costly disabled']);
  const [list, stats, one, all] = await Promise.all([
    text('list'),
    text('stats', 'plain'),
    json('stats', 'plain'),
    json('stats'),
  ]);
  expect(list).toMatch(/local\/plain .* –\n/);
  expect(stats).toMatch('no result yet');
  expect(one.body).toMatchObject({ automation: 'local/plain', successRate: null });
  expect(all.body).toContainEqual(one.body);
});

test.each([
  ['json', '{"team":"api"}'],
  ['backslash', String.raw`ACME\ada`],
  ['quoted', "'ada'"],
])('a key, an external id and a file are found again whatever they hold: %s', async (name, odd) => {
  const { automations, runs } = stack.matins;
  const keys = { externalId: odd, deduplicationKey: odd };
  const { id } = await create(shell(name, 'true', keys));
  expect((await create(shell('twin', 'true', keys))).id).toBe(id);
  expect(await automations.list({ externalId: odd })).toMatchObject([{ id, externalId: odd }]);
  const run = await runs.wait((await automations.trigger(id)).id);
  expect(await runs.list({ externalId: odd })).toMatchObject([{ id: run.id }]);

  const folder = tempFolder();
  const apply = (schedules) => automations.apply(join(folder, odd), JSON.stringify({ schedules }));
  await apply([shell(`${name}-filed`)]);
  expect((await apply([])).changes).toMatchObject([{ id: `local/${name}-filed`, change: 'disabled' }]);
});

test('a failed run exits 1 with its record, and its output stays text in every view', async () => {
  await create(shell('red', String.raw`printf '\033]0;title\007\033[2Jbroken 日本\n'; exit 3`));
  const { code, stdout, stderr } = await stack.cli(['run', 'red', '--wait', '--json']);
  const record = JSON.parse(stdout);
  expect([code, record.status, record.reason]).toEqual([1, 'failed', 'stage_failed']);
  expect(stderr).toMatch('only failed');

  const views = await Promise.all([text('logs', record.id), text('show', record.id), text('why', record.id)]);
  for (const view of views) {
    expect(view).toMatch('broken 日本');
    expect(view).not.toMatch(/(?!\n)\p{Cc}|title/u);
  }
  const [logs, rerun, digest] = await Promise.all([
    json('logs', record.id),
    json('rerun', record.id, '--wait'),
    text('digest'),
  ]);
  expect(logs.body).toEqual([{ stage: 'only', text: expect.stringContaining('\x1b[2Jbroken') }]);
  expect(rerun).toMatchObject({ code: 1, body: { rerunOf: record.id, status: 'failed' } });
  expect(digest).toMatch(/failed +local\/red@/);
  expect((await json('runs', 'red', '--status', 'failed', '--trigger', 'manual')).body).toMatchObject([
    { id: record.id },
  ]);
});

test('globs pause and run several, no work exits 0, and a key gives the same run', async () => {
  await Promise.all([
    create(shell('pair-a')),
    create(
      shell('pair-b', '', {
        stages: [
          { name: 'gate', cmd: 'true', gate: true },
          { name: 'work', cmd: 'false', needs: ['gate'] },
        ],
      }),
    ),
  ]);
  expect(await text('pause', '*/pair-*')).toBe('Paused local/pair-a.\nPaused local/pair-b.\n');
  const [{ code, body }, shown] = await Promise.all([
    json('run', 'pair-*', '--wait', '--key', 'k'),
    json('show', 'pair-a'),
  ]);
  expect([code, ...body.map(({ status, reason }) => reason ?? status)]).toEqual([0, 'succeeded', 'no_work']);
  expect(shown.body).toMatchObject({ enabled: true, paused: true, nextRun: null });

  const [again, resumed, deleted] = await Promise.all([
    json('run', 'pair-a', '--key', 'k'),
    text('resume', 'pair-a'),
    text('delete', 'pair-b'),
  ]);
  expect(again.body.id).toBe(body[0].id);
  expect(resumed + deleted).toMatch(/Next: .*-01-01 09:00 UTC[^]*Deleted local\/pair-b/);
});

test('logs follow a run that a hold names, until it is cancelled', async () => {
  await create(shell('long', 'echo begun; sleep 600', { tenant: 'acme' }));
  const { id } = await stack.matins.automations.trigger('long');
  const following = launch(['logs', id, '--follow', '--stage', 'only'], stack.env);
  await following.says(/^begun\n/);
  expect(await text('hold', '--tenant', 'acme', '--reason', 'unpaid')).toMatch(`${id} had started, and goes on`);
  expect(await text('cancel', id)).toBe(`Cancelled ${id}.\n`);
  expect(await following.exited).toBe(0);

  expect(await json('run', 'long')).toMatchObject({
    code: 1,
    body: { errors: [{ code: 'held', message: expect.stringContaining('unpaid') }] },
  });
  const answers = await Promise.all([
    text('list'),
    text('show', 'long'),
    text('resume', 'long'),
    text('show', 'plain'),
  ]);
  expect(answers.map((answer) => answer.includes('A hold is on the tenant "acme"'))).toEqual([true, true, true, false]);
  expect((await json('release', '--tenant', 'acme')).body.holds).toEqual([]);
});

test('a piped diff applies byte for byte', async () => {
  const remote = createRemote({ 'a.txt': 'one\n' }, { name: 'bytes' });
  await create(shell('edit', String.raw`printf 'caf\351\r\n\033[1m\n' > a.txt`, { repo: remote.url }));
  const { id } = await stack.runNow('edit');
  const clone = tempFolder();
  runGit(clone, ['clone', '--quiet', remote.url, '.']);
  runGit(clone, ['apply'], execFileSync(process.execPath, [CLI, 'diff', id], { env: stack.env }));
  expect(readFileSync(join(clone, 'a.txt'), 'latin1')).toBe('caf\xe9\r\n\x1b[1m\n');
});

test('a change that could not be kept is not passed off as none', async () => {
  const remote = createRemote({ 'a.txt': 'one\n' }, { name: 'bulky' });
  const huge = 'dd if=/dev/null of=huge bs=1048576 seek=200';
  await create(shell('bulk', `${huge}; false`, { repo: remote.url }));
  await create(shell('offered', huge, { repo: remote.url, publish: {} }));
  const [failed, offered] = await Promise.all([stack.runNow('bulk'), stack.runNow('offered')]);
  expect(failed).toMatchObject({ reason: 'stage_failed', changeLost: expect.stringContaining('over the limit') });
  expect(await stack.cli(['diff', failed.id])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/could not be kept: .* over the limit/),
  });
  expect((await stack.matins.why(offered.id)).nextStep).toMatch(/^Mend the cause/);
});

test('where there is nothing to show, the answer says why', async () => {
  await create(shell('loose', 'touch made'));
  await create(shell('past', 'true', { cron: undefined, at: '2020-01-01T00:00:00Z' }));
  const { id } = await stack.runNow('loose');
  const [diff, logs, why] = await Promise.all([
    stack.cli(['diff', id]),
    stack.cli(['logs', 'loose']),
    text('why', 'past'),
  ]);
  expect(diff.stderr).toMatch('had no checkout of a repo');
  expect(logs.stderr).toMatch('`matins runs loose` lists them');
  expect(why).toMatch(/has passed\.\s+It has no record of a firing/);
});

test('a rejected recipe exits 1 with its file and line', async () => {
  const recipe = (cron: string) => ({
    'matins.yaml': `schedules:\n  - name: n\n    cron: ${cron}\n    stages: [{ name: s, cmd: ls }]\n`,
  });
  const remote = createRemote(recipe('0 9 1 1 *'), { name: 'team' });
  expect(await stack.cli(['repo', 'add', remote.url])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('team/n'),
  });
  remote.commit(recipe('99 9 1 1 *'));
  expect(await json('repo', 'sync', 'team')).toMatchObject({
    code: 1,
    body: { name: 'team', errors: [{ code: 'invalid_cron', line: 3 }] },
  });
  expect(await text('repo', 'list')).toMatch(/rejected[^]*stay in force[^]*matins.yaml:3: /);
  expect((await json('repo', 'remove', 'team')).code).toBe(0);
});

test('doctor names what would stop each automation, with the fix', async () => {
  const remote = createRemote({ 'a.txt': '' }, { name: 'gone' });
  const stages = [{ name: 'think', agent: 'gemini', prompt: 'Hi', secrets: ['NPM_TOKEN'] }];
  await create(shell('needy', '', { repo: remote.url, stages }));
  rmSync(remote.url, { recursive: true });
  const { code, body } = await json('doctor');
  expect(code).toBe(1);
  expect(body.filter(({ status }) => status === 'problem').map(({ name, fix }) => `${name}: ${fix}`)).toEqual([
    expect.stringMatching(/^git access: .*ls-remote .*gone.git/),
    expect.stringMatching(/^agent gemini: .*npm install/),
    'secrets: Run `matins secret set NPM_TOKEN --repo gone`.',
  ]);
});

test('status and a followed log exit 1 once the worker is gone', async () => {
  expect(await stack.cli(['status'])).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Healthy/) });
  await create(shell('orphan', 'echo begun; sleep 60'));
  const { id } = await stack.matins.automations.trigger('orphan');
  const follower = launch(['logs', id, '--follow'], stack.env);
  await follower.says(/begun/);
  await stack.worker.kill();
  expect(await json('status')).toMatchObject({ code: 1, body: { healthy: false } });
  expect(await follower.exited).toBe(1);
  expect(follower.output()).toMatch('No worker answers');
});
