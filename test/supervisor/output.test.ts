import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { CappedFile } from '../../src/supervisor/capped-file';
import { tempFolder } from '../support/folders';
import { until } from '../support/wait';
import { newHost } from './harness';

test('a capped file only grows, and holds the head, the tail and a true count of the rest', () => {
  const path = join(tempFolder(), 'log');
  const holds = (limit, writes) => {
    rmSync(path, { force: true });
    const file = new CappedFile(path, limit);
    for (const text of writes) file.write(Buffer.from(text));
    const before = readFileSync(path, 'utf8');
    file.close();
    const whole = writes.join('');
    const kept = readFileSync(path, 'utf8');
    const [head, leftOut = 0, tail = ''] = kept.split(/\n\[matins: (\d+) bytes left out]\n/);
    expect([kept.startsWith(before), whole.startsWith(head), whole.endsWith(tail)]).toEqual([true, true, true]);
    expect(Buffer.byteLength(head + tail) + Number(leftOut)).toBe(Buffer.byteLength(whole));
    expect(Buffer.byteLength(head + tail)).toBeLessThanOrEqual(limit);
    expect(kept === whole || Buffer.byteLength(whole) > limit).toBe(true);
  };
  const text = fc.string({ unit: fc.constantFrom('a', 'b', 'é', '😀') });
  fc.assert(fc.property(fc.integer({ min: 1, max: 80 }), fc.array(text), holds), { seed: 3, numRuns: 300 });
});

test.each([
  ['a command', undefined],
  ['an agent, in one line,', { name: 'codex' } as const],
])('%s that prints 400 MB leaves memory flat', async (_, agent) => {
  const host = newHost();
  const peakMb = () =>
    Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${host.daemonPid()}/status`, 'utf8'))![1]) / 1024;
  const flood = (mb) =>
    host.run(`echo first; head -c ${mb}M /dev/zero; echo; echo last`, { agent, secrets: ['hunter2'] });
  await flood(100);
  const before = peakMb();
  const { log } = await flood(400);
  expect(peakMb() - before).toBeLessThan(60);
  expect(log.replaceAll('\0', '')).toMatch(/^first\n+\[matins: .* bytes left out]\n+last\n$/);
});

test("an agent's text is masked once decoded, and only the result's copy of its answer is cut", async () => {
  const host = newHost();
  const text = `SECRET ${'é'.repeat(20_000)}`;
  const events = [{ type: 'item.completed', item: { type: 'agent_message', text } }, { type: 'turn.completed' }];
  const asStream = (list) => list.map((event) => JSON.stringify(event).replace('SECRET', '\\u0068unter2')).join('\n');
  const job = { agent: { name: 'codex' } as const, secrets: ['hunter2'] };
  const result = await host.run('cat; echo warning hunter2 >&2', { ...job, stdin: asStream(events) });
  expect(result.output).toBe(text.replace('SECRET', '***'));
  expect(result.agent?.answer).toBe(`*** ${'é'.repeat(16_382)}`);
  expect(result.log).toContain('warning ***\n');
  const failed = await host.run('cat', {
    ...job,
    stdin: asStream([{ type: 'turn.failed', error: { message: 'no SECRET' } }]),
  });
  expect(failed.agent?.failure?.message).toContain('no ***');
  expect(JSON.stringify([result, failed])).not.toContain('unter2');
});

test('a full disk stops the job that meets it and no other, and its result is stored once there is room', async () => {
  const host = newHost();
  const mountPoint = join(host.root, 'small');
  mkdirSync(mountPoint);
  const mount = 'mount -t tmpfs -o size=64k tmpfs "$0" && echo && exec cat';
  const holder = spawn('unshare', ['-Urm', 'sh', '-c', mount, mountPoint]);
  try {
    await once(holder.stdout, 'data');
    const small = `/proc/${holder.pid}/root${mountPoint}`;
    const onSmall = (name) => ({ stateFolder: join(small, name), logFile: join(small, `${name}.log`) });
    const bystander = host.run('until [ -e finish ]; do sleep 0.02; done');
    expect(await host.run('yes', onSmall('a'))).toMatchObject({ kind: 'exited', stoppedFor: 'disk_full' });
    expect(await host.supervisor.attach(join(small, 'a'))).toMatchObject({ stoppedFor: 'disk_full' });
    expect(await host.run('touch ran', onSmall('b'))).toMatchObject({ kind: 'refused', cause: 'disk_full' });
    writeFileSync(join(host.work, 'finish'), '');
    expect(await bystander).toMatchObject({ exitCode: 0 });
    rmSync(join(small, 'a.log'));
    expect(await until(() => readFileSync(join(small, 'a/result.json'), 'utf8'))).toContain('disk_full');
  } finally {
    holder.kill();
  }
});
