import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';

const linux = process.platform === 'linux';
let boot: string | undefined;

function ask(program: string, ...args: string[]): string {
  return execFileSync(program, args, { encoding: 'utf8', env: { LC_ALL: 'C', TZ: 'UTC' }, stdio: 'pipe' }).trim();
}

/** Differs after each start of the machine. */
export function bootId(): string {
  boot ??= linux
    ? readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()
    : ask('/usr/sbin/sysctl', '-n', 'kern.bootsessionuuid');
  return boot;
}

/** The fields of /proc/<pid>/stat from the state on. The name before them may hold spaces and brackets. */
export function processStat(pid: number): string[] {
  const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
  return stat.slice(stat.lastIndexOf(')') + 2).split(' ');
}

/** Names one process for good, although pids are used again. Undefined when it is dead or a zombie. */
export function processIdentity(pid: number): string | undefined {
  if (!Number.isInteger(pid) || pid <= 0) return undefined;
  try {
    const [state = 'X', ...rest] = linux
      ? processStat(pid)
      : ask('/bin/ps', '-o', 'state=,lstart=', '-p', String(pid)).split(/\s+/);
    // Linux counts the start from the boot, so the same figure can come up again after the next one.
    return /^[ZX]/.test(state) ? undefined : `${pid}:${linux ? `${rest[18]}:${bootId()}` : rest.join('-')}`;
  } catch (error) {
    const { code, status } = error as NodeJS.ErrnoException & { status?: number };
    if (code === 'ENOENT' || code === 'ESRCH' || status === 1) return undefined;
    throw error;
  }
}

export function isAlive(identity: string): boolean {
  return processIdentity(Number.parseInt(identity, 10)) === identity;
}

/** A negative pid is a process group. One that has gone already is no error. */
export function signalProcess(pid: number, signal: NodeJS.Signals): void {
  try {
    process.kill(pid, signal);
  } catch {}
}
