import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { setSecret } from '../../src/host/secrets';
import { createRemote } from '../support/git';
import { NEVER, soon, useStack } from '../support/stack';
import { until } from '../support/wait';

const stack = useStack({
  env: { WORKER_ONLY: 'not-for-stages', PASSED: 'on purpose', MATINS_PASS_ENV: 'PASSED', MATINS_LOG_LIMIT: '64KB' },
});

let count = 0;
async function define(stages: object[], more: object = {}) {
  return (await stack.matins.automations.create({ name: `flow-${++count}`, ...NEVER, stages, ...more } as never)).id;
}
const run = async (stages: object[], more?: object) => stack.runNow(await define(stages, more));
const outcomes = ({ stages }) => Object.fromEntries(stages.map(({ name, status, reason }) => [name, reason ?? status]));

test('stages follow their needs, run side by side otherwise, and pass output on', async () => {
  const { matins, witness } = stack;
  const id = await define([
    { name: 'left', cmd: `${witness.hold('left')} && echo L && echo noise >&2` },
    { name: 'right', cmd: `${witness.hold('right')} && echo R`, resources: { cpu: 2 } },
    {
      name: 'join',
      needs: ['left', 'right'],
      env: { GLUE: '$(not run)' },
      cmd: 'echo "$(cat $MATINS_OUTPUTS/left)$GLUE$(cat $MATINS_OUTPUTS/right)"',
    },
  ]);
  const { id: runId } = await matins.automations.trigger(id);
  const both = [await witness.nth('left'), await witness.nth('right')];
  await until(async () => (await matins.runs.get(runId)).startedAt);
  expect(outcomes(await matins.runs.get(runId))).toEqual({ left: 'running', right: 'running', join: 'pending' });
  for (const stage of both) stage.release();
  expect(await matins.runs.wait(runId)).toMatchObject({
    status: 'succeeded',
    stages: [{}, { resources: { cpu: 2 } }, {}],
  });
  expect(await matins.runs.logs(runId, { stage: 'join' })).toBe('L$(not run)R\n');
  await until(() => !existsSync(stack.home.work(runId)));
});

test('a failure blocks what needs it, starts what waits for it, and is explained', async () => {
  const record = await run([
    { name: 'probe', cmd: 'echo first; echo the cause >&2; exit 3' },
    { name: 'after', needs: ['probe'], cmd: 'true' },
    { name: 'diagnose', needs: ['probe'], when: 'failed', cmd: 'true' },
    { name: 'apart', cmd: 'true' },
    { name: 'rescue', needs: ['apart'], when: 'failed', cmd: 'true' },
  ]);
  expect(record).toMatchObject({
    status: 'failed',
    reason: 'stage_failed',
    message: 'Stage "probe" failed. It exited with code 3.',
  });
  expect(outcomes(record)).toEqual({
    probe: 'stage_failed',
    after: 'blocked',
    diagnose: 'succeeded',
    apart: 'succeeded',
    rescue: 'not_needed',
  });
  expect(await stack.matins.why(record.id)).toMatchObject({
    stage: 'probe',
    lastLines: expect.stringContaining('the cause'),
    nextStep: expect.stringContaining(`matins rerun ${record.id}`),
  });
});

test.each([
  ['printf " \\n"', 'skipped', 'no_work', 'no_work'],
  ['echo only stderr >&2', 'skipped', 'no_work', 'no_work'],
  ['echo work', 'succeeded', null, 'succeeded'],
  ['exit 1', 'failed', 'stage_failed', 'blocked'],
  ['false\ntrue\n', 'failed', 'stage_failed', 'blocked'],
  ['#!/bin/sh\nfalse || echo work\n', 'succeeded', null, 'succeeded'],
  ['set +e\nfalse\necho work\n', 'succeeded', null, 'succeeded'],
  ['false; echo work\n', 'succeeded', null, 'succeeded'],
])('a gate that runs %j ends %s', async (cmd, status, reason, dependent) => {
  const record = await run([
    { name: 'gate', gate: true, cmd },
    { name: 'next', needs: ['gate'], cmd: 'true' },
    { name: 'last', needs: ['next'], cmd: 'true' },
  ]);
  expect(record).toMatchObject({ status, reason, costUsd: 0 });
  expect(outcomes(record)).toMatchObject({ next: dependent, last: dependent });
});

test('a cooldown keeps a stage from starting again too soon', async () => {
  const id = await define([
    { name: 'probe', cmd: 'false' },
    { name: 'page', needs: ['probe'], when: 'failed', cooldown: '1h', cmd: 'true' },
  ]);
  expect(outcomes(await stack.runNow(id)).page).toBe('succeeded');
  expect(outcomes(await stack.runNow(id)).page).toBe('cooldown');
});

test("a stage's timeout and the run's both end it", async () => {
  const hang = { name: 'hang', cmd: 'trap "echo asked nicely; exit 0" TERM; sleep 600 & wait' };
  const rescue = { name: 'rescue', needs: ['hang'], when: 'failed', cmd: 'true' };
  const [own, whole] = await Promise.all([
    run([{ ...hang, timeout: '1s' }, rescue]),
    run([hang, rescue], { timeout: '1s' }),
  ]);
  expect([own.reason, outcomes(own)]).toEqual(['timeout', { hang: 'timeout', rescue: 'succeeded' }]);
  expect([whole.reason, outcomes(whole)]).toEqual(['timeout', { hang: 'timeout', rescue: 'blocked' }]);
  expect(await stack.matins.runs.logs(own.id)).toContain('asked nicely');
});

test('a cancel ends the stage and starts no more', async () => {
  const { matins, witness } = stack;
  const id = await define([
    { name: 'first', cmd: witness.hold('cancel') },
    { name: 'second', needs: ['first'], when: 'failed', cmd: witness.pass('never') },
  ]);
  const { id: runId } = await matins.automations.trigger(id);
  const stage = await witness.nth('cancel');
  expect(await matins.runs.cancel(runId)).toMatchObject({ status: 'cancelled', reason: null });
  await until(() => stage.gone);
  expect(witness.seen('never')).toEqual([]);
});

test('the same idempotency key gives the same run', async () => {
  const id = await define([{ name: 'only', cmd: stack.witness.pass('key') }]);
  const ask = () => stack.matins.automations.trigger(id, { idempotencyKey: 'order 1' });
  const [first, second] = await Promise.all([ask(), ask()]);
  await stack.matins.runs.wait(first.id);
  expect([second.id, (await ask()).id]).toEqual([first.id, first.id]);
  expect(stack.witness.seen('key')).toHaveLength(1);
});

test('a log past the limit keeps its head and its tail, with characters whole', async () => {
  const record = await run([{ name: 'loud', cmd: 'echo HEAD; yes ééééééé | head -n 100000; echo TAIL' }]);
  const log = await stack.matins.runs.logs(record.id);
  expect(log).toMatch(/^HEAD\n[^]*TAIL\n$/);
  expect(Buffer.byteLength(log)).toBeLessThan(66 * 1024);
});

describe('in a repo', () => {
  test('each run gets a fresh checkout, its change is kept, and a rerun keeps the commit and the payload', async () => {
    const remote = createRemote({ 'a.txt': 'one\n' }, { name: 'Fresh', branch: 'trunk' });
    const id = await define([{ name: 'edit', cmd: 'cat a.txt; ls new.txt; echo two >> a.txt; echo new > new.txt' }], {
      repo: remote.url,
      at: soon(),
    });
    expect(id).toMatch(/^fresh\//);
    const [{ id: runId }] = await stack.records(id, 1);
    const first = await stack.matins.runs.get(runId);
    expect(first).toMatchObject({
      status: 'succeeded',
      commit: remote.head(),
      diff: { files: 2, insertions: 2, deletions: 0 },
    });
    expect(await stack.matins.runs.diff(runId)).toMatch(/ one\n\+two\n[^]*\+new\n/);

    const newer = remote.commit({ 'a.txt': 'changed\n' });
    const again = await stack.matins.runs.wait((await stack.matins.runs.rerun(runId)).id);
    expect(again).toMatchObject({ trigger: 'rerun', rerunOf: runId, commit: first.commit, latenessMs: null });
    expect(again.payload).toEqual({ ...first.payload, runId: again.id, trigger: 'rerun' });
    const manual = await stack.runNow(id);
    expect(manual.commit).toBe(newer);
    expect(await stack.matins.runs.logs(manual.id)).toMatch(/changed\n.*No such file/);
  });

  test('if_changed compares with the last scheduled success, and a force-push counts as a change', async () => {
    const remote = createRemote({ 'docs/a.md': '1', 'src/a.ts': '1' }, { name: 'watched' });
    const stages = [
      { name: 'docs', if_changed: ['docs/**'], cmd: 'true' },
      { name: 'code', if_changed: ['src/**'], needs: ['docs'], cmd: 'true' },
    ];
    const id = await define(stages, { repo: remote.url, at: soon() });
    expect(outcomes((await stack.records(id, 1))[0])).toEqual({ docs: 'succeeded', code: 'succeeded' });
    expect(await stack.runNow(id)).toMatchObject({ status: 'skipped', reason: 'no_work' });
    remote.commit({ 'src/.hidden': '2' });
    expect(outcomes(await stack.runNow(id))).toEqual({ docs: 'unchanged', code: 'succeeded' });
    remote.forcePush({ 'docs/a.md': '1', 'src/a.ts': '1' });
    expect(outcomes(await stack.runNow(id))).toEqual({ docs: 'succeeded', code: 'succeeded' });
  });

  test('a repo that cannot be read fails the run at its instant, not before', async () => {
    const at = soon();
    const [record] = await stack.records(
      await define([{ name: 'only', cmd: 'true' }], { repo: '/no/such/gone.git', at }),
      1,
    );
    expect(record).toMatchObject({
      status: 'failed',
      reason: 'checkout_failed',
      message: expect.stringContaining('gone.git'),
    });
    expect(record.finishedAt! >= at).toBe(true);
  });
});

describe('secrets and containment', () => {
  const SECRET = 'hunter2-very-secret-value';

  test('a secret that is not granted fails the run, with the fix', async () => {
    const record = await run([{ name: 'only', secrets: ['NOT_GRANTED'], cmd: stack.witness.pass('ungranted') }]);
    expect(record).toMatchObject({
      reason: 'secret_missing',
      message: expect.stringContaining('matins secret set NOT_GRANTED --repo local'),
    });
    expect(stack.witness.seen('ungranted')).toEqual([]);
  });

  test('a granted secret reaches its stage alone, and is in no log, record, diff or history', async () => {
    const { matins, temporal, home } = stack;
    setSecret(home, 'vault', 'TOKEN', `${SECRET}\r\n`);
    expect(statSync(home.path('secrets/vault/TOKEN')).mode & 0o077).toBe(0);
    const record = await run(
      [
        { name: 'has', secrets: ['TOKEN'], cmd: 'echo "${#TOKEN} $TOKEN"; echo $TOKEN > leak.txt' },
        { name: 'lacks', needs: ['has'], cmd: 'echo "[$TOKEN]"; cat leak.txt $MATINS_OUTPUTS/has; exit 1' },
      ],
      { repo: createRemote({ a: '' }, { name: 'vault' }).url },
    );
    expect(await matins.runs.logs(record.id)).toBe(`${SECRET.length} ***\n[]\n***\n${SECRET.length} ***\n`);
    expect(await matins.runs.diff(record.id)).toContain('+***');
    expect(await run([{ name: 'other', secrets: ['TOKEN'], cmd: 'true' }])).toMatchObject({ reason: 'secret_missing' });

    const everything: Buffer[] = [];
    for await (const { workflowId, runId } of temporal.workflow.list()) {
      const request = { namespace: 'matins', execution: { workflowId, runId } };
      const response = await temporal.workflowService.getWorkflowExecutionHistory(request);
      everything.push(Buffer.from((response.constructor as never as { encode }).encode(response).finish()));
    }
    expect(Buffer.concat(everything).includes('leak.txt')).toBe(true);
    expect(Buffer.concat(everything).includes(SECRET)).toBe(false);
    const kept = readdirSync(home.kept(record.id), { recursive: true }).map((file) =>
      home.kept(record.id, String(file)),
    );
    expect(kept.filter((file) => statSync(file).isFile() && readFileSync(file).includes(SECRET))).toEqual([]);
  });

  test("a stage has none of the worker's environment, files or ports, and cannot harm the mirror", async () => {
    const { home, address, env, witness, matins } = stack;
    const other = await matins.automations.trigger(
      await define([{ name: 'only', cmd: `echo mine > mine.txt; ${witness.hold('neighbour')}` }]),
    );
    const neighbour = await witness.nth('neighbour');
    const paths = [
      home.path('secrets/vault/TOKEN'),
      home.path('temporal/state.db'),
      home.path('supervisor'),
      env.HOME,
      home.work(other.id, 'checkout/mine.txt'),
    ];
    expect(paths.filter((path) => !existsSync(path!))).toEqual([]);
    const cmd = [
      'echo "$WORKER_ONLY$MATINS_HOME|$PASSED"',
      ...paths.map((path) => `test -e ${path} && echo sees ${path}`),
      `bash -c 'exec 3<>/dev/tcp/${address.replace(':', '/')}' 2>/dev/null && echo reaches Temporal`,
      'touch "$(cat .git/objects/info/alternates)/planted" 2>/dev/null && echo writes the mirror',
      'git log --format=%s | wc -l',
    ].join('\n');
    const record = await run([{ name: 'look', cmd }], { repo: createRemote({ a: '' }, { name: 'nosy' }).url });
    neighbour.release();
    expect(await matins.runs.logs(record.id)).toBe('|on purpose\n1\n');
  });
});
