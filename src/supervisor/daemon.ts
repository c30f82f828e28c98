import { closeSync, readdirSync, rmSync, statSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { join } from 'node:path';
import { readIfThere } from '../host/files';
import { MINUTE } from '../protocol/duration';
import { type Caller, Host } from './host';
import { lockFolder } from './lock';
import { type Call, converse, type FromSupervisor, type FromWorker, SOCKET_NAME, WIRE_VERSION } from './wire';

const FIRST_WORKER_MS = 10_000;
/** How long the slots of runs that are between stages are kept for a worker that may come back. */
const REMEMBER_MS = 10 * MINUTE;

async function answer(host: Host, message: Call, caller: Caller, signal: AbortSignal): Promise<unknown> {
  switch (message.call) {
    case 'takeSlot':
      return host.takeSlot(message.request, message.limits, caller.worker);
    case 'waitForRoom':
      return host.waitForRoom(message.agent, message.limits, signal);
    case 'recallSlot':
    case 'releaseSlot':
    case 'stopRun':
      return host[message.call](message.runId);
    case 'listSlots':
      return host.listSlots();
    case 'run':
      host.limits ??= message.limits;
      return host.run(message.job, message.tools, caller);
    case 'attach':
      return host.attach(message.stateFolder, caller);
    default:
      throw new Error(`This host's supervisor is from an earlier release and lacks "${(message as Call).call}"`);
  }
}

/** What was left open by whoever started the worker would pass on to every job, in the sandbox too. */
function closeInheritedDescriptors(): void {
  const closeOnExec = 0o2000000;
  for (const fd of readdirSync('/proc/self/fd').map(Number)) {
    const flags = readIfThere(`/proc/self/fdinfo/${fd}`)?.match(/^flags:\s*(\d+)/m)?.[1];
    if (fd > 2 && flags && !(Number.parseInt(flags, 8) & closeOnExec)) closeSync(fd);
  }
}

/** Serves a folder until there is nothing left to do. Returns at once if another process serves it. */
export function runDaemon(folder: string): void {
  if (process.platform === 'linux') closeInheritedDescriptors();
  // A socket's path may be only about 100 bytes long, so it is named from within the folder.
  process.chdir(folder);
  if (!lockFolder(folder)) return;
  const tidy = (): void => {
    const scratch = readdirSync('.').filter((name) => name === SOCKET_NAME || /^(etc$|pipes-)/.test(name));
    for (const name of scratch.sort().reverse()) rmSync(name, { recursive: true, force: true });
  };
  tidy();

  const host = new Host(folder);
  const workers = new Map<Socket, (message: FromSupervisor) => void>();
  let busyAt = Date.now();
  let visited = false;
  let outdated = false;

  // Jobs end with this process: sandboxes by the kernel's doing, the others by the watchdog's.
  const exit = (): never => {
    try {
      tidy();
    } finally {
      process.exit(0);
    }
  };

  const exitIfIdle = (): void => {
    if (outdated && !host.hasJobs && !host.hasMemories) exit();
    const patience = host.hasMemories ? REMEMBER_MS : visited ? 0 : FIRST_WORKER_MS;
    if (workers.size > 0 || host.hasJobs) busyAt = Date.now();
    else if (Date.now() - busyAt >= patience) exit();
  };

  const serve = (socket: Socket): void => {
    const calls = new Map<number, AbortController>();
    const send = converse<FromWorker, FromSupervisor>(socket, (message) => {
      if (message.type === 'hello') outdated ||= message.version > WIRE_VERSION;
      if (message.type === 'abort') calls.get(message.id)?.abort();
      if (message.type !== 'call') return;
      const { id } = message;
      const control = new AbortController();
      calls.set(id, control);
      control.signal.addEventListener('abort', () => calls.delete(id));
      const caller: Caller = { worker: socket, onStart: (startedAt) => send({ type: 'started', id, startedAt }) };
      void answer(host, message, caller, control.signal)
        .then(
          (value) => send({ type: 'answer', id, value }),
          (error: Error) => send({ type: 'error', id, message: error.message }),
        )
        .finally(() => calls.delete(id));
    });
    visited = true;
    workers.set(socket, send);
    send({ type: 'hello', version: WIRE_VERSION });
    socket.on('close', () => {
      workers.delete(socket);
      for (const control of calls.values()) control.abort();
      host.workerGone(socket);
      for (const tell of workers.values()) tell({ type: 'peerLost' });
      exitIfIdle();
    });
  };

  createServer(serve).listen(SOCKET_NAME, () => {
    const socketId = (): number | undefined => statSync(join(folder, SOCKET_NAME), { throwIfNoEntry: false })?.ino;
    const own = socketId();
    const check = async (): Promise<void> => {
      if (own === undefined || socketId() !== own) process.exit(0);
      await host.saveUnsaved();
      exitIfIdle();
      setTimeout(check, 500);
    };
    setTimeout(check, 500);
    // A fault in the handling of one job must not end all the others.
    process.on('uncaughtException', (error) => console.error(new Date().toISOString(), error));
    process.stderr.on('error', () => {});
    process.on('SIGTERM', exit);
  });
}
