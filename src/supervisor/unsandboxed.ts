import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { processStat, signalProcess } from '../host/process';
import type { Enclosure } from './enclosure';
import type { Job } from './protocol';

// Without a PID namespace, a job's processes are those in its session, those that inherited its mark, and their children.

const MARK = 'MATINS_JOB';
const MARK_VALUE = new RegExp(`${MARK}=([0-9a-f-]{36})`);

/** The first process of each job, by the job's mark. */
type Leaders = Map<string, number>;

interface Listed {
  pid: number;
  parent: number;
  session: number;
  environment: string;
}

function listProcesses(): Listed[] {
  if (process.platform !== 'linux') {
    const table = execFileSync('/bin/ps', ['-xEww', '-o', 'pid=,ppid=,pgid=,command='], { maxBuffer: Infinity });
    return [...String(table).matchAll(/^ *(\d+) +(\d+) +(\d+) (.*)$/gm)].map(([, pid, parent, group, rest]) => ({
      pid: Number(pid),
      parent: Number(parent),
      session: Number(group),
      environment: rest!,
    }));
  }
  return readdirSync('/proc').flatMap((name) => {
    try {
      const [state, parent, , session] = Number(name) ? processStat(Number(name)) : ['Z'];
      if (state === 'Z') return [];
      const environment = readFileSync(`/proc/${name}/environ`, 'latin1');
      return { pid: Number(name), parent: Number(parent), session: Number(session), environment };
    } catch {
      return [];
    }
  });
}

function killAll(leaders: Leaders): void {
  const sessions = new Set(leaders.values());
  const killed = new Set<number>();
  // Looks again after killing, since a process may have forked in between.
  for (let round = 0; round < 10; round++) {
    const alive = listProcesses().filter(({ pid }) => !killed.has(pid));
    const found = new Set(
      alive.filter((each) => sessions.has(each.session) || leaders.has(MARK_VALUE.exec(each.environment)?.[1] ?? '')),
    );
    for (const { pid } of found) for (const each of alive) if (each.parent === pid) found.add(each);
    if (found.size === 0) return;
    for (const { pid } of found) {
      signalProcess(pid, 'SIGKILL');
      killed.add(pid);
    }
  }
}

let nextSweep: { leaders: Leaders; done: Promise<void> } | undefined;

/** Jobs that end together share one look at the process table. */
function sweep(mark: string, leader: number): Promise<void> {
  if (!nextSweep) {
    const leaders: Leaders = new Map();
    const done = sleep(5).then(() => {
      nextSweep = undefined;
      killAll(leaders);
    });
    nextSweep = { leaders, done: done.catch(console.error) };
  }
  nextSweep.leaders.set(mark, leader);
  return nextSweep.done;
}

let watchdog: Writable | undefined;

function tellWatchdog(line: string): void {
  if (!watchdog) {
    const options = { detached: true, cwd: '/' };
    const child = spawn(process.execPath, [__filename, '--watchdog'], {
      ...options,
      stdio: ['pipe', 'ignore', 'ignore'],
    });
    const forget = (): void => (watchdog = undefined);
    watchdog = child.on('error', forget).stdin?.on('error', forget);
  }
  watchdog?.write(`${line}\n`);
}

/** Runs as a process of its own, and kills the jobs that are left when the supervisor's end of its stdin closes. */
export async function runWatchdog(): Promise<void> {
  const leaders: Leaders = new Map();
  for await (const line of createInterface({ input: process.stdin })) {
    const [mark = '', leader] = line.split(' ');
    if (leader) leaders.set(mark, Number(leader));
    else leaders.delete(mark);
  }
  if (leaders.size > 0) killAll(leaders);
}

export function withoutSandbox(argv: string[], job: Job): Enclosure {
  const mark = randomUUID();
  let leader: number;
  return {
    argv,
    env: { ...job.env, [MARK]: mark },
    cwd: job.cwd,
    stdio: [],
    spawned(child) {
      leader = child.pid!;
      tellWatchdog(`${mark} ${leader}`);
    },
    complete: async () => {},
    pauseTeardown() {},
    signal(signal) {
      // A child that dropped the mark and left the session can be found only while its parent lives.
      if (signal === 'SIGKILL') void sweep(mark, leader).then(() => signalProcess(-leader, signal));
      else signalProcess(-leader, signal);
    },
    async clear() {
      await sweep(mark, leader);
      signalProcess(-leader, 'SIGKILL');
      tellWatchdog(mark);
    },
  };
}
