import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, closeSync, mkdirSync, mkdtempSync, openSync, rmSync, symlinkSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { errorCode, readIfThere } from '../host/files';
import { packageFile } from '../host/package';
import { SOCKET_NAME } from './wire';

const LONGEST_SOCKET_PATH = 100;
const START_MS = 60_000;

async function tryConnect(folder: string): Promise<Socket | undefined> {
  let path = join(folder, SOCKET_NAME);
  const shortcut = Buffer.byteLength(path) > LONGEST_SOCKET_PATH ? mkdtempSync('/tmp/matins-') : undefined;
  try {
    if (shortcut) symlinkSync(path, (path = join(shortcut, SOCKET_NAME)));
    const socket = connect(path);
    await once(socket, 'connect');
    return socket;
  } catch (error) {
    if (['ENOENT', 'ECONNREFUSED', 'ECONNRESET', 'ENOTSOCK', 'EAGAIN'].includes(errorCode(error)!)) return undefined;
    throw error;
  } finally {
    if (shortcut) rmSync(shortcut, { recursive: true });
  }
}

function startDaemon(folder: string, logFile: string): ChildProcess {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  chmodSync(folder, 0o700);
  const log = openSync(logFile, 'a', 0o600);
  try {
    // A small heap makes each fork cheap, and keeps a flood of output from piling up between collections.
    const daemon = spawn(process.execPath, ['--max-semi-space-size=2', packageFile('dist', 'supervisor.js'), folder], {
      cwd: '/',
      env: { PATH: `/usr/bin:/bin:${process.env.PATH ?? ''}`, HOME: homedir() },
      detached: true,
      stdio: ['ignore', 'ignore', log],
    });
    daemon.on('error', () => {}).unref();
    return daemon;
  } finally {
    closeSync(log);
  }
}

/** Connects to the folder's supervisor, and starts one if none answers. Of several that start, one stays. */
export async function dial(folder: string, signal: AbortSignal): Promise<Socket> {
  const logFile = join(folder, 'supervisor.log');
  const giveUpAt = performance.now() + START_MS;
  let daemon: ChildProcess | undefined;
  for (;;) {
    const socket = await tryConnect(folder);
    if (socket) return socket;
    signal.throwIfAborted();
    if (daemon?.exitCode || performance.now() > giveUpAt) {
      const complaint =
        readIfThere(logFile)
          ?.match(/^\w*Error.*$/gm)
          ?.at(-1) ?? 'it left no message; is the disk full?';
      throw new Error(`The supervisor for ${folder} did not start: ${complaint}`);
    }
    if (!daemon || daemon.exitCode === 0 || daemon.signalCode) daemon = startDaemon(folder, logFile);
    await sleep(10);
  }
}
