import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { readIfThere } from '../../src/host/files';
import { probeSandbox } from '../../src/sandbox/probe';
import { connectSupervisor } from '../../src/supervisor/client';
import type { Job, JobExit, Supervisor } from '../../src/supervisor/protocol';
import { tempFolder } from '../support/folders';

export const LIMITS = { slots: 100, agentSlots: 2 };
export const inAnHour = () => Date.now() + 3_600_000;
export const slot = (runId, more = {}) => ({ runId, ticket: 1, startAt: 0, agent: false, scope: 'local', ...more });

const connections: Supervisor[] = [];
afterEach(() => connections.splice(0).forEach((connection) => connection.close()));

export async function sandboxTools() {
  const probed = await probeSandbox(() => {});
  if ('unavailable' in probed) throw new Error(probed.unavailable);
  return probed.tools;
}

/** A host of its own: a supervisor's folder, and `work`, where its jobs run. */
export function newHost(tools?, root = tempFolder()) {
  const folder = join(root, 'supervisor');
  const work = join(root, 'work');
  mkdirSync(work, { recursive: true });
  const connect = () => connections[connections.push(connectSupervisor({ folder, sandbox: tools })) - 1];
  const supervisor = connect();
  const sandbox = tools && { mounts: [{ path: work, writable: true }], hidden: [root], network: true, hostPorts: [] };
  const job = (name, command, more: Partial<Job> = {}): Job => ({
    runId: name,
    stateFolder: join(root, 'state', name),
    argv: ['/bin/sh', '-c', command],
    cwd: work,
    env: { PATH: process.env.PATH!, HOME: work },
    sandbox,
    secrets: [],
    logFile: join(root, 'logs', name),
    logLimitBytes: 1_000_000,
    outputFile: join(root, 'outputs', name),
    notBefore: 0,
    timeoutMs: 100_000,
    ...more,
  });
  let count = 0;
  return {
    root,
    folder,
    work,
    sandbox,
    supervisor,
    connect,
    job,
    read: (...path) => readIfThere(join(root, ...path)),
    async run(command, more: Partial<Job> = {}) {
      const sent = job(`job-${count++}`, command, more);
      const result = (await supervisor.run(sent)) as JobExit;
      return { ...result, log: readIfThere(sent.logFile)!, output: readIfThere(sent.outputFile)! };
    },
    daemonPid() {
      const lock = readdirSync(folder).find((name) => /^lock\.\d+$/.test(name))!;
      return Number.parseInt(readFileSync(join(folder, lock), 'utf8'), 10);
    },
  };
}

/** The command lines on this machine that hold `text`. */
export function processesWith(text) {
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((pid) => {
      try {
        return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
      } catch {
        return '';
      }
    })
    .filter((line) => line.includes(text));
}

/** A sleep that no other process on this machine is in. */
export const uniqueSleep = () => `300.${process.pid}${process.hrtime.bigint() % 1_000_000_000n}`;
