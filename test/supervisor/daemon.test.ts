import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { processIdentity } from '../../src/host/process';
import { converse, WIRE_VERSION } from '../../src/supervisor/wire';
import { tempFolder } from '../support/folders';
import { until } from '../support/wait';
import { inAnHour, LIMITS, newHost, processesWith, slot, uniqueSleep } from './harness';

const ONE = { slots: 1, agentSlots: 1 };
const gone = (pid) => until(() => !processIdentity(pid));

test('racing workers share one supervisor, also in a long path and over a stale socket', async () => {
  const host = newHost(undefined, join(tempFolder(), 'long'.repeat(40)));
  for (let round = 0; round < 2; round++) {
    const workers = Array.from({ length: 4 }, host.connect);
    const granted = await Promise.all(workers.map((worker, index) => worker.takeSlot(slot(`${index}`), ONE)));
    expect(granted.filter(Boolean)).toHaveLength(1);
    await until(() => processesWith(host.folder).length === 1);
    const pid = host.daemonPid();
    expect(readFileSync(`/proc/${pid}/environ`, 'utf8').match(/(?<=^|\0)\w+/g)).toEqual(['PATH', 'HOME']);
    process.kill(pid, 'SIGKILL');
    await gone(pid);
    expect(existsSync(join(host.folder, 'socket'))).toBe(true);
  }
  expect(statSync(host.folder).mode & 0o777).toBe(0o700);
});

test('it exits once idle, and a copy of its folders works elsewhere', async () => {
  const host = newHost();
  const first = await host.run('echo x >>starts');
  const pid = host.daemonPid();
  host.supervisor.close();
  await gone(pid);
  const root = tempFolder();
  cpSync(host.root, root, { recursive: true });
  const copy = newHost(undefined, root);
  expect(await copy.run('echo x >>starts')).toEqual(first);
  expect(await copy.run('cat starts')).toMatchObject({ output: 'x\n' });
});

test('it exits, with its jobs, when its folder is deleted', async () => {
  const host = newHost();
  const mark = uniqueSleep();
  const closed = host.supervisor.run(host.job('a', `sleep ${mark}`), { onStart: () => host.supervisor.close() });
  await expect(closed).rejects.toThrow('closed');
  const pid = host.daemonPid();
  rmSync(host.folder, { recursive: true });
  await gone(pid);
  await until(() => processesWith(mark).length === 0);
});

test('a worker of a later release attaches to its jobs, and it makes way once they are done', async () => {
  const host = newHost();
  const result = host.run('touch up; until [ -e finish ]; do sleep 0.02; done');
  await until(() => host.read('work/up') !== undefined);
  const pid = host.daemonPid();
  const heard: unknown[] = [];
  const send = converse(connect(join(host.folder, 'socket')), (message) => heard.push(message));
  send({ type: 'hello', version: WIRE_VERSION + 1 });
  send({ type: 'call', id: 1, call: 'somethingNew' });
  send({ type: 'call', id: 2, call: 'attach', stateFolder: join(host.root, 'state/job-0'), newField: true });
  await until(() => heard.length === 3);
  writeFileSync(join(host.work, 'finish'), '');
  await result;
  await gone(pid);
  expect(heard).toContainEqual({ type: 'error', id: 1, message: expect.stringContaining('earlier release') });
  expect(heard).toContainEqual({ type: 'answer', id: 2, value: expect.objectContaining({ exitCode: 0 }) });
});

test('a claim from before the machine went down is lost, even with no start on record', async () => {
  const host = newHost();
  mkdirSync(join(host.root, 'state/job-0'), { recursive: true });
  writeFileSync(join(host.root, 'state/job-0/claim'), '1:1:an-earlier-boot\nan-earlier-boot\n');
  expect(await host.run('touch ran')).toEqual({ kind: 'lost' });
});

test('a run that is due takes the slot of one that waits, and keeps it until it is released', async () => {
  const { supervisor, job } = newHost();
  const startAt = inAnHour();
  await supervisor.takeSlot(slot('later', { startAt }), ONE);
  const later = supervisor.run(job('later', ':', { ticket: 1, notBefore: startAt }));
  await supervisor.waitForRoom(false, ONE, new AbortController().signal);
  expect(await supervisor.takeSlot(slot('now'), ONE)).toBe(true);
  expect(await later).toEqual({ kind: 'not_started' });
  expect(await supervisor.run(job('now', ':', { ticket: 1 }))).toMatchObject({ exitCode: 0 });
  expect(await supervisor.recallSlot('now')).toEqual({ started: true });

  const woken = jest.fn();
  const room = supervisor.waitForRoom(false, ONE, new AbortController().signal).then(woken);
  expect(await supervisor.listSlots()).toEqual([{ ...slot('now'), started: true }]);
  expect(woken).not.toHaveBeenCalled();
  await supervisor.releaseSlot('now');
  await room;
  expect(await supervisor.listSlots()).toEqual([]);
});

test('a new ticket, a recall or a stop ends the jobs that wait, and aborting does not', async () => {
  const host = newHost();
  const { supervisor } = host;
  const waiting = (ticket) => host.job('a', 'touch ran', { ticket, notBefore: inAnHour() });
  const endings = [
    () => supervisor.takeSlot(slot('a', { ticket: 9 }), LIMITS),
    () => supervisor.recallSlot('a'),
    () => supervisor.stopRun('a'),
  ];
  for (const [ticket, end] of endings.entries()) {
    await supervisor.takeSlot(slot('a', { ticket }), LIMITS);
    const control = new AbortController();
    const aborted = supervisor.run(waiting(ticket), { signal: control.signal });
    await until(() => host.read('state/a/claim'));
    control.abort();
    await expect(aborted).rejects.toThrow('aborted');
    const attached = supervisor.attach(waiting(ticket).stateFolder);
    await end();
    expect(await attached).toEqual({ kind: 'not_started' });
    expect(await supervisor.run({ ...waiting(ticket), notBefore: 0 })).toEqual({ kind: 'not_started' });
  }
  expect(host.read('work/ran')).toBeUndefined();
});

test('a job sent under a new ticket is not mistaken for the one that is being disarmed', async () => {
  const host = newHost();
  await host.supervisor.takeSlot(slot('a'), LIMITS);
  const old = host.supervisor.run(host.job('a', 'echo old', { ticket: 1, notBefore: inAnHour() }));
  await until(() => host.read('state/a/claim'));
  const taken = host.supervisor.takeSlot(slot('a', { ticket: 2 }), LIMITS);
  expect(await host.supervisor.run(host.job('a', 'echo new', { ticket: 2 }))).toMatchObject({ tail: 'new\n' });
  expect([await taken, await old]).toEqual([true, { kind: 'not_started' }]);
});

test('an agent whose run has no agent slot waits for one, until its deadline', async () => {
  const host = newHost();
  const agent = { name: 'codex' } as const;
  await host.supervisor.takeSlot(slot('holder', { agent: true }), { slots: 9, agentSlots: 1 });
  const patient = host.run('touch ran', { agent });
  expect(await host.run('touch ran', { agent, deadline: Date.now() + 500 })).toEqual({ kind: 'not_started' });
  expect(host.read('work/ran')).toBeUndefined();
  await host.supervisor.releaseSlot('holder');
  expect(await patient).toMatchObject({ exitCode: 0 });
  expect(await host.run(':', { agent })).toMatchObject({ exitCode: 0 });
});
