import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, existsSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageFile } from '../../src/host/package';
import { ensureProgram } from '../../src/host/programs';
import { isClosed } from '../../src/sandbox/proxy';
import { newHost, processesWith, sandboxTools, uniqueSleep } from '../supervisor/harness';
import { tempFolder } from '../support/folders';
import { until } from '../support/wait';

const root = process.getuid!() === 0;
const get = (url, flags = '') => `curl -sf -m 20 ${flags} http://${url} || echo refused`;
// Asks the proxy, where there is one, for what a program would not send it unbidden.
const insist = (url) => get(url, '--noproxy ""');
const found = (...paths) => `for path in ${paths.join(' ')}; do [ -e $path ] && echo $path; done`;

const CHECKS = {
  identity: [
    'echo $(id -un) $(id -u) $(uname -n) $(grep CapEff /proc/self/status)',
    'matins 1000 matins CapEff: 0000000000000000',
  ],
  'what it is given': ['cat file $USERS_HOME/shared/open; touch new /tmp/new', 'contentcontent'],
  'what is read-only': [
    'for path in $USERS_HOME/shared /usr /etc /proc/sys/kernel/core_pattern; do [ -w $path ] && echo $path; done',
    '',
  ],
  "the user's home": [found('$USERS_HOME/.ssh'), ''],
  'the hidden folder, with other runs and the socket': ['ls -A ..', 'own'],
  "the system's secrets": [
    found('/etc/shadow', '/etc/ssl/private', '/etc/ssh/*_key', '/etc/matins', '/run/secrets'),
    '',
  ],
  "the worker's processes and environment": [
    'cat /proc/*/environ /proc/*/cmdline 2>&1 | grep -ac "WORKERS[_]OWN\\|world[.]js"',
    '0',
  ],
  'the outside by name': [get('outside.test'), 'outside'],
  'the outside by tunnel': [get('outside.test', '--proxytunnel'), 'outside'],
  'an opened port': [get('127.0.0.1:702'), 'opened'],
  'large bodies': [
    'seq 500000 >big; for to in outside.test localhost:702; do curl -sS --data-binary @big $to | cmp - big && echo same; done',
    'same\nsame',
  ],
  'the loopback': [
    ['127.0.0.1', 'loopback.test', '10.0.2.2', '[::ffff:127.0.0.1]'].map((to) => insist(`${to}:7001`)).join(';'),
    'refused\n'.repeat(4).trim(),
  ],
  "the host's own address": [get('203.0.113.1'), 'refused'],
  'a blocked address': [`ip route del prohibit 198.51.100.2 2>/dev/null; ${get('198.51.100.2')}`, 'refused'],
  'no network': [`${get('198.51.100.1')}; ${get('127.0.0.1:702')}`, 'refused\nrefused'],
};

let copy;
beforeAll(async () => {
  // Another user cannot read the project or its cache, so it gets a package of its own.
  copy = tempFolder();
  chmodSync(copy, 0o755);
  for (const folder of ['dist', 'bin']) mkdirSync(join(copy, folder));
  for (const file of ['package.json', 'dist/supervisor.js']) copyFileSync(packageFile(file), join(copy, file));
  const bundle = [
    '--bundle',
    '--platform=node',
    '--log-level=error',
    '--external:matins',
    `--outfile=${copy}/world.js`,
  ];
  execFileSync(packageFile('node_modules/.bin/esbuild'), [join(__dirname, 'world.ts'), ...bundle]);
  const programs = { node: process.execPath };
  for (const name of ['bwrap', 'slirp4netns'] as const) programs[name] = await ensureProgram(name, () => {});
  for (const [name, file] of Object.entries(programs)) {
    if (file.startsWith('/usr/')) continue;
    copyFileSync(file, join(copy, 'bin', name));
    if (name !== 'node') execFileSync('cp', ['-a', join(file, '../../lib'), copy]);
  }
  writeFileSync(join(copy, 'resolv.conf'), 'nameserver 127.0.0.53\n');
});

/** No packet leaves this network: 198.51.100.0/24 is its outside, and 203.0.113.1 its host. */
function inWorld({ ordinary, prepare = ':' }) {
  const home = tempFolder();
  chmodSync(home, 0o777);
  const script = `set -e
    ip link set lo up; ip address add 203.0.113.1/32 dev lo; ip route add local 198.51.100.0/24 dev lo
    echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start
    mount --bind resolv.conf /etc/resolv.conf; ${prepare}
    exec ${ordinary ? 'unshare --map-user=65534 --map-group=65534' : ''} node world.js`;
  const report = execFileSync('unshare', ['-Urnm', 'sh', '-c', script], {
    cwd: copy,
    env: { PATH: `${copy}/bin:/usr/local/bin:/usr/bin:/usr/sbin:/bin:/sbin`, HOME: home, WORKERS_OWN: '1' },
    input: JSON.stringify(Object.fromEntries(Object.entries(CHECKS).map(([name, [command]]) => [name, command]))),
    ...(ordinary && root && { uid: 65534, gid: 65534 }),
  });
  return JSON.parse(String(report));
}

const tun = existsSync('/dev/net/tun');
const tunForAll = tun && (statSync('/dev/net/tun').mode & 0o006) === 0o006;

test.each([
  ['root', { ordinary: false }, root ? tun : tunForAll],
  ['an ordinary user', { ordinary: true }, tunForAll],
  [
    'an ordinary user with no tun device',
    { ordinary: true, prepare: tun ? 'mount -t tmpfs none /dev/net' : ':' },
    false,
  ],
])('a stage of %s reaches what it is given and nothing else', (_, world, slirp) => {
  const { probed, notes, seen } = inWorld(world);
  expect(probed).toHaveProperty('tools');
  expect(notes.join()).toMatch(slirp ? /^$/ : /HTTP proxy only/);
  expect('slirp' in probed.tools).toBe(slirp);
  expect(seen).toEqual(Object.fromEntries(Object.entries(CHECKS).map(([name, [, expected]]) => [name, expected])));
});

test('where user namespaces are forbidden, the probe names the cause and the fix', () => {
  const { probed } = inWorld({ ordinary: false, prepare: 'echo 0 >/proc/sys/user/max_user_namespaces' });
  expect(probed.unavailable).toMatch(/did not start \(bwrap: .*user\.max_user_namespaces=.*MATINS_SANDBOX=off/s);
});

test('the proxy counts link-local, unspecified and mapped addresses as closed', () => {
  const closed = ['169.254.1.1', '0.0.0.0', '127.9.9.9', '::', '::1', 'fe80::1', '::ffff:7f00:1', '::ffff:192.0.2.7'];
  expect([...closed, '192.0.2.8', '2001:db8::1'].filter((address) => isClosed(address, ['192.0.2.7']))).toEqual(closed);
});

test("a job's variables are in no command line, and do not act on bwrap", async () => {
  const host = newHost(await sandboxTools());
  const [value, mark] = [uniqueSleep(), uniqueSleep()];
  const env = { PATH: '/usr/bin:/bin', TOKEN: value, LD_DEBUG: 'files', LD_DEBUG_OUTPUT: join(host.root, 'outside') };
  const result = host.run(`echo $TOKEN >token; sleep ${mark}`, { runId: 'a', env });
  await until(() => host.read('work/token') === `${value}\n`);
  expect(processesWith(value)).toEqual([]);
  await host.supervisor.stopRun('a');
  expect(await result).toMatchObject({ stoppedFor: 'cancel' });
  expect(String(execFileSync('ls', [host.root]))).not.toContain('outside');
});

test('a part of /etc can be mounted or hidden, and a sandbox that cannot be made is refused', async () => {
  const host = newHost(await sandboxTools());
  const run = (more, command = ':') => host.run(command, { sandbox: { ...host.sandbox, ...more } });
  const mounts = [...host.sandbox.mounts, { path: '/etc/default' }];
  const { output } = await run({ mounts, hidden: ['/etc/ssl'] }, 'ls /etc/default; ls /etc/ssl');
  expect(output).toBe(String(execFileSync('ls', ['/etc/default'], { env: { PATH: process.env.PATH } })));
  const refusal = (text) => ({ kind: 'refused', cause: 'sandbox', message: expect.stringContaining(text) });
  expect(await run({ mounts: [{ path: '/no/such' }] })).toMatchObject(refusal('/no/such'));
  expect(await run({ mounts: [] })).toMatchObject(refusal('chdir'));
  expect(await run({ blockedAddresses: ['db; id'] })).toMatchObject(refusal('not an IPv4 address'));
  expect(await newHost().run(':', { sandbox: host.sandbox })).toMatchObject(refusal('no sandbox'));
});
