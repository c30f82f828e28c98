import { existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { until } from '../support/wait';
import { inAnHour, LIMITS, newHost, processesWith, sandboxTools, slot, uniqueSleep } from './harness';

describe.each(['in the sandbox', 'with no sandbox'])('a job %s', (where) => {
  let tools;
  beforeAll(async () => (tools = where === 'in the sandbox' ? await sandboxTools() : undefined));

  test('runs as it would under sh -c, and its output is kept, masked', async () => {
    const command = 'echo "$0 $# $WORD"; cat; printf hunter >/dev/stderr; printf 2 >&2; ls /proc/$$/fd >fds; exit 3';
    const host = newHost(tools);
    const env = { PATH: '/usr/bin:/bin', WORD: 'a\n"b"' };
    const result = await host.run(command, { env, stdin: 'typed\n', secrets: ['hunter2'] });
    expect(result).toMatchObject({ kind: 'exited', exitCode: 3, printed: true, output: '/bin/sh 0 a\n"b"\ntyped\n' });
    expect(result.log.replace('***', '')).toBe(result.output);
    expect(result.log).toContain('***');
    expect(result.tail).toBe(result.log);
    expect(host.read('work/fds')).not.toMatch(/^[3-9]$/m);
    expect(await host.run('echo " "; echo x >&2; kill -9 $$')).toMatchObject({ exitCode: 137, printed: false });
    expect(await host.run('if then')).toMatchObject({ exitCode: 2 });
    expect(await host.run('', { argv: ['printf', '%s|', '$HOME', 'a b'] })).toMatchObject({ output: '$HOME|a b|' });
  });

  test('that cannot be set up is refused with the cause, and leaves no claim', async () => {
    const host = newHost(tools);
    const refusal = (text) => ({ kind: 'refused', cause: 'spawn', message: expect.stringContaining(text) });
    expect(await host.run('', { argv: ['no-such-program'] })).toMatchObject(refusal('no-such-program was not found'));
    expect(await host.run(':', { cwd: '/no/such' })).toMatchObject(refusal('/no/such is not a folder'));
    expect(await host.run(':', { env: { A: 'a\0--bind' } })).toMatchObject(refusal('NUL'));
    expect(await host.supervisor.attach(join(host.root, 'state/job-0'))).toBeUndefined();
  });

  test('starts once, however often and from wherever it is asked for', async () => {
    const host = newHost(tools);
    const other = host.connect();
    const job = host.job('a', 'echo x >>starts; until [ -e finish ]; do sleep 0.02; done');
    const starts: number[] = [];
    const onStart = (at) => starts.push(at);
    const calls = [host.supervisor, other, other].map((each) => each.run(job, { onStart }));
    await until(() => starts.length === 3);
    calls.push(host.connect().attach(job.stateFolder, { onStart }));
    await until(() => starts.length === 4);
    writeFileSync(join(host.work, 'finish'), '');
    const results = [...(await Promise.all(calls)), await other.run(job), await other.attach(job.stateFolder)];
    expect(results[0]).toMatchObject({ exitCode: 0, startedAt: starts[0] });
    expect(results).toEqual(results.map(() => results[0]));
    expect(new Set(starts).size).toBe(1);
    expect(host.read('work/starts')).toBe('x\n');
  });

  test('in a burst never starts before its instant', async () => {
    const host = newHost(tools);
    const notBefore = Date.now() + 1000;
    const results = await Promise.all(Array.from({ length: 40 }, () => host.run('date +%s%3N', { notBefore })));
    expect(Math.min(...results.map(({ output }) => Number(output)))).toBeGreaterThanOrEqual(notBefore);
  });

  test('is disarmed when the connection that took its slot closes, and the other workers hear of it', async () => {
    const host = newHost(tools);
    const mark = uniqueSleep();
    const job = host.job('a', `touch ran # ${mark}`, { ticket: 1, notBefore: inAnHour() });
    const taker = host.connect();
    const peerLost = new Promise<void>((resolve) => host.supervisor.onPeerLost(resolve));
    await taker.takeSlot(slot('a'), LIMITS);
    const result = host.supervisor.run(job);
    await until(() => processesWith(mark).length > 0);
    taker.close();
    await peerLost;
    expect(await result).toEqual({ kind: 'not_started' });
    expect(await host.supervisor.attach(job.stateFolder)).toBeUndefined();
    expect(await host.supervisor.run({ ...job, notBefore: 0 })).toEqual({ kind: 'not_started' });
    expect(processesWith(mark)).toEqual([]);
    expect(host.read('work/ran')).toBeUndefined();
  });

  test('keeps its deadline with no worker alive, and gets time to clean up', async () => {
    const host = newHost(tools);
    const command = `sh -c 'trap "sleep 0.2; echo cleaned up; exit" TERM; while :; do sleep 0.05; done'; echo went on`;
    const job = host.job('a', command, { timeoutMs: 1000 });
    await expect(host.supervisor.run(job, { onStart: () => host.supervisor.close() })).rejects.toThrow('closed');
    await until(() => host.read('state/a/result.json'));
    expect(await host.connect().attach(job.stateFolder)).toMatchObject({ stoppedFor: 'timeout', exitCode: 143 });
    expect(host.read('outputs/a')).toBe('cleaned up\n');
  });

  test('leaves nothing behind when it succeeds', async () => {
    const host = newHost(tools);
    const mark = uniqueSleep();
    const stray = (name, prefix) => `(${prefix} sh -c 'touch ${name}; exec sleep ${mark}' &)`;
    const wait = 'until [ -e a ] && [ -e b ]; do sleep 0.01; done';
    expect(await host.run(`${stray('a', 'setsid')}; ${stray('b', 'env -i')}; ${wait}`)).toMatchObject({ exitCode: 0 });
    expect(processesWith(mark)).toEqual([]);
  });

  test('dies with a killed supervisor and is lost, while one that was waiting can still start', async () => {
    const host = newHost(tools);
    const { supervisor } = host;
    const mark = uniqueSleep();
    const running = host.job('a', `setsid sleep ${mark} & echo x >>starts; sleep ${mark}`, { ticket: 1 });
    const waiting = host.job('b', `echo b # ${mark}b`, { ticket: 1, notBefore: inAnHour() });
    for (const runId of ['a', 'b']) await supervisor.takeSlot(slot(runId), LIMITS);
    const results = Promise.all([supervisor.run(running), supervisor.run(waiting)]);
    await until(() => host.read('work/starts') && processesWith(`${mark}b`).length > 0);
    process.kill(host.daemonPid(), 'SIGKILL');

    expect(await results).toEqual([{ kind: 'lost', startedAt: expect.any(Number) }, { kind: 'not_started' }]);
    await until(() => processesWith(mark).length === 0);
    expect(await supervisor.recallSlot('a')).toEqual({ started: true });
    expect(await supervisor.recallSlot('b')).toEqual({ started: false });
    expect(await supervisor.run({ ...running, ticket: undefined })).toMatchObject({ kind: 'lost' });
    await supervisor.takeSlot(slot('b', { ticket: 2 }), LIMITS);
    expect(await supervisor.run({ ...waiting, ticket: 2, notBefore: 0 })).toMatchObject({ tail: 'b\n' });
    expect(host.read('work/starts')).toBe('x\n');
  });
});

test('a job that ignores the request to stop is killed, children and all', async () => {
  const mark = uniqueSleep();
  const stopped = [await sandboxTools(), undefined].map(async (tools) => {
    const host = newHost(tools);
    const result = host.run(`trap '' TERM; setsid env -i sleep ${mark} & touch up; wait`, { runId: 'a' });
    await until(() => existsSync(join(host.work, 'up')));
    await host.supervisor.stopRun('a');
    expect(await result).toMatchObject({ stoppedFor: 'cancel', exitCode: 137 });
  });
  await Promise.all(stopped);
  expect(processesWith(mark)).toEqual([]);
});

test('with no sandbox, a stray that cannot be found does not hold the job open', async () => {
  const host = newHost();
  const result = await host.run(
    `(setsid env -i sh -c 'echo $$ >pid; exec sleep 300' &); until [ -s pid ]; do sleep 0.01; done`,
  );
  process.kill(Number(host.read('work/pid')), 'SIGKILL');
  expect(result).toMatchObject({ exitCode: 0 });
});

test('a job whose last instant has passed is not started', async () => {
  const host = newHost();
  expect(await host.run('touch ran', { notAfter: Date.now() - 1 })).toEqual({ kind: 'not_started' });
  expect(host.read('work/ran')).toBeUndefined();
});

test('a link in place of the output file is not followed', async () => {
  const host = newHost();
  mkdirSync(join(host.root, 'outputs'));
  writeFileSync(join(host.root, 'precious'), 'kept');
  symlinkSync(join(host.root, 'precious'), join(host.root, 'outputs/job-0'));
  expect(await host.run('echo new')).toMatchObject({ output: 'new\n' });
  expect(host.read('precious')).toBe('kept');
});
