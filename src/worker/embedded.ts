import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync, readFileSync, rmSync } from 'node:fs';
import { connect } from 'node:net';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULT_NAMESPACE, embeddedAddress, runningServer, type ServerAddress, serverFile } from '../host/address';
import { type Home, writePrivate } from '../host/home';
import { requireFreePort } from '../host/ports';
import { isAlive, processIdentity, signalProcess } from '../host/process';
import { SECOND } from '../protocol/duration';
import { ATTRIBUTES, cliType } from '../protocol/names';
import { refusal } from '../protocol/problems';
import { temporalProgram } from './temporal-program';

/** The server's defaults protect a shared cluster. This one serves a single operator, whose lists should be prompt. */
const SERVER_SETTINGS = {
  'frontend.namespaceRPS.visibility': 1000,
  // Left on, as the development server has it, every row of a list reads the attributes' definitions from disk.
  'system.forceSearchAttributesCacheRefreshOnRead': false,
  'frontend.namespaceRPS': 20_000,
  'frontend.rps': 20_000,
  'history.rps': 20_000,
  'matching.rps': 20_000,
  'matching.numTaskqueueReadPartitions': 1,
  'matching.numTaskqueueWritePartitions': 1,
};

export interface Embedded {
  server: ServerAddress;
  pid: number;
  exited: Promise<void>;
  stop(): Promise<void>;
}

async function endProcess(pid: number, identity: string): Promise<void> {
  if (isAlive(identity)) signalProcess(pid, 'SIGTERM');
  // The server drains for long when polls are open, and SQLite loses nothing to a kill.
  for (const giveUpAt = Date.now() + 2 * SECOND; isAlive(identity) && Date.now() < giveUpAt;) await sleep(20);
  if (isAlive(identity)) signalProcess(pid, 'SIGKILL');
  while (isAlive(identity)) await sleep(20);
}

/** Refuses a home that is in use, and ends a server that outlived a `matins up` that was killed. */
export async function reclaimHome(home: Home): Promise<void> {
  const left = runningServer(home);
  if (!left) return;
  if (isAlive(left.owner.identity)) {
    throw refusal('already_exists', `\`matins up\` is already running for ${home.root} (process ${left.owner.pid}).`);
  }
  await endProcess(left.pid, left.identity);
}

function accepts(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

interface EmbeddedOptions {
  home: Home;
  port: number;
  uiPort: number;
  report: (progress: string) => void;
  settings?: Record<string, unknown>;
  /** Called once the server is on its way, for work that would have held up its start. */
  onSpawn?: () => unknown;
  /** Gives up a start that is under way, and leaves no server behind. */
  signal?: AbortSignal;
}

/** Temporal's own server with its Web UI, on loopback, with its state under MATINS_HOME. */
export async function startEmbeddedServer(options: EmbeddedOptions): Promise<Embedded> {
  // The server picks free ports for its own parts, and can lose one to another process before it binds it.
  let outcome = await launch(options);
  if (outcome instanceof Error) outcome = await launch({ ...options, onSpawn: undefined });
  if (outcome instanceof Error) throw outcome;
  return outcome;
}

async function launch(options: EmbeddedOptions): Promise<Embedded | Error> {
  const { home } = options;
  const program = await temporalProgram(options.report);
  await reclaimHome(home);
  const [port, uiPort] = await Promise.all([
    requireFreePort(options.port, '--temporal-port'),
    requireFreePort(options.uiPort, '--ui-port'),
  ]);
  if (port === uiPort) throw refusal('invalid_input', `--temporal-port and --ui-port are both ${port}.`);

  options.signal?.throwIfAborted();
  mkdirSync(home.path('temporal'), { recursive: true, mode: 0o700 });
  const logFile = home.path('temporal', 'server.log');
  const log = openSync(logFile, 'w', 0o600);
  const settings = Object.entries({ ...SERVER_SETTINGS, ...options.settings });
  const args = [
    ['server', 'start-dev', '--ip', '127.0.0.1', '--port', port, '--ui-port', uiPort, '--log-level', 'error'],
    // Relative, since the name goes into a URI unescaped, where a # or ? in a folder's name would cut it short.
    ['--db-filename', 'state.db', '--namespace', DEFAULT_NAMESPACE],
    ['--sqlite-pragma', 'journal_mode=WAL'],
    Object.values(ATTRIBUTES).flatMap(({ name, type }) => ['--search-attribute', `${name}=${cliType(type)}`]),
    settings.flatMap(([key, value]) => ['--dynamic-config-value', `${key}=${JSON.stringify(value)}`]),
  ];
  // In a group of its own, so that Ctrl-C stops the worker before the server that it talks to.
  const child = spawn(resolve(program), args.flat().map(String), {
    cwd: home.path('temporal'),
    stdio: ['ignore', log, log],
    detached: true,
    env: { HOME: home.path('temporal') },
  });
  closeSync(log);
  await once(child, 'spawn');
  const exited = once(child, 'exit').then(() => undefined);

  const pid = child.pid ?? 0;
  const identity = processIdentity(pid) ?? '';
  const owner = { pid: process.pid, identity: processIdentity(process.pid) ?? '' };
  const running = {
    address: `127.0.0.1:${port}`,
    uiUrl: `http://127.0.0.1:${uiPort}`,
    pid,
    identity,
    owner,
    home: home.root,
  };
  writePrivate(serverFile(home), JSON.stringify(running));
  const stop = async (): Promise<void> => {
    await endProcess(pid, identity);
    if (existsSync(serverFile(home)) && !runningServer(home)) rmSync(serverFile(home), { force: true });
  };

  options.onSpawn?.();
  // The Web UI is the last part to start.
  for (const giveUpAt = Date.now() + 60 * SECOND; !(await accepts(uiPort)) || !(await accepts(port)); await sleep(15)) {
    const isRunning = child.exitCode === null && child.signalCode === null;
    if (isRunning && Date.now() < giveUpAt && !options.signal?.aborted) continue;
    await stop();
    options.signal?.throwIfAborted();
    // After a panic the log ends in a stack trace, and the cause is the line before it.
    const [cause = ''] = readFileSync(logFile, 'utf8').split(/^goroutine \d+/m);
    return refusal('unavailable', `Temporal's server did not start: ${cause.trim().slice(-500)}`);
  }
  return { server: embeddedAddress(running), pid, exited, stop };
}
