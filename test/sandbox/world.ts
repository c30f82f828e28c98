// Runs as a program, in network and mount namespaces that the test has made. It plays the worker, the host's services
// and the outside, runs the commands on its stdin in the sandbox, and prints what came of each.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { probeSandbox } from '../../src/sandbox/probe';
import { connectSupervisor } from '../../src/supervisor/client';

function serveNames() {
  const addresses = { outside: [198, 51, 100, 1], loopback: [127, 0, 0, 1] };
  const server = createSocket('udp4', (query, from) => {
    const end = query.indexOf(0, 12) + 5;
    const address = query.readUInt16BE(end - 4) === 1 && addresses[query.toString('latin1', 13, 13 + query[12])];
    const header = [query[0], query[1], 0x81, 0x80, 0, 1, 0, address ? 1 : 0, 0, 0, 0, 0];
    const answer = address ? [0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 1, 0, 4, ...address] : [];
    server.send(Buffer.from([...header, ...query.subarray(12, end), ...answer]), from.port, from.address);
  });
  return once(server.bind(53, '127.0.0.53'), 'listening');
}

function serve(port, address, text) {
  const server = createServer((request, response) =>
    request.method === 'POST' ? request.pipe(response) : response.end(text),
  );
  return once(server.listen(port, address), 'listening');
}

async function main() {
  const home = process.env.HOME!;
  const matins = join(home, 'shared/matins');
  for (const file of [
    '.ssh/key',
    'shared/open',
    'shared/matins/secret',
    'shared/matins/other/file',
    'shared/matins/own/file',
  ]) {
    mkdirSync(dirname(join(home, file)), { recursive: true });
    writeFileSync(join(home, file), 'content');
  }
  await Promise.all([
    serveNames(),
    serve(80, '0.0.0.0', 'outside'),
    serve(7001, '127.0.0.1', 'closed'),
    serve(702, '127.0.0.1', 'opened'),
  ]);
  const notes: string[] = [];
  const probed = await probeSandbox((note) => notes.push(note));
  if ('unavailable' in probed) return { probed };

  const supervisor = connectSupervisor({ folder: join(matins, 'supervisor'), sandbox: probed.tools });
  const own = join(matins, 'own');
  const seen = {};
  for (const [name, command] of Object.entries<string>(JSON.parse(readFileSync(0, 'utf8')))) {
    const result = await supervisor.run({
      runId: name,
      stateFolder: join(matins, 'state', name),
      argv: ['/bin/sh', '-c', command],
      cwd: own,
      env: { PATH: process.env.PATH!, HOME: own, USERS_HOME: home },
      sandbox: {
        mounts: [{ path: join(home, 'shared') }, { path: own, writable: true }],
        hidden: [matins],
        network: !name.includes('no network'),
        hostPorts: [702],
        blockedAddresses: ['198.51.100.2'],
      },
      secrets: [],
      logFile: join(matins, 'logs', name),
      logLimitBytes: 100_000,
      outputFile: join(matins, 'outputs', name),
      notBefore: 0,
      timeoutMs: 60_000,
    });
    seen[name] = result.kind === 'exited' ? result.tail.trim() : result;
  }
  supervisor.close();
  return { probed, notes, seen };
}

void main().then((report) => process.stdout.write(JSON.stringify(report), () => process.exit()));
