import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, rmSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { connect, type RunRecord } from '../../src';
import { Home } from '../../src/host/home';
import { nextStart } from '../../src/client/automations';
import { automationAttributes, newStanding } from '../../src/protocol/automation';
import { DEFAULT_POLICY } from '../../src/protocol/definition';
import { attributePairs } from '../../src/protocol/names';
import { defineSchedule } from '../../src/recipe/check';
import { isOpen } from '../../src/protocol/run';
import { startEmbeddedServer } from '../../src/worker/embedded';
import { tempFolder } from './folders';
import { until } from './wait';
import { startWitness } from './witness';

const ROOT = resolve(__dirname, '../..');
export const CLI = join(ROOT, 'dist/cli.js');

type Env = Record<string, string | undefined>;

/** Nothing of this machine's own: no keys, no git set-up, and no agent but those that a test puts on PATH. */
export function cleanEnv(home = tempFolder()) {
  return {
    PATH: [dirname(process.execPath), ...(process.env.PATH ?? '').split(':').filter(isPlainFolder)].join(':'),
    HOME: tempFolder(),
    XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
    MATINS_HOME: home,
  };
}

function isPlainFolder(folder: string) {
  return ['/usr/bin', '/bin', '/usr/sbin', '/sbin'].includes(folder);
}

export function runCli(args: string[], env: Env, options: { input?: string; cwd?: string } = {}) {
  return new Promise<{ code: number; stdout: string; stderr: string }>((done) => {
    const child = execFile(
      process.execPath,
      [CLI, ...args],
      { env, cwd: options.cwd, maxBuffer: 2 ** 30 },
      (_error, stdout, stderr) => done({ code: child.exitCode ?? -1, stdout, stderr }),
    );
    child.stdin?.on('error', () => undefined).end(options.input ?? '');
  });
}

export type TestWorker = Awaited<ReturnType<typeof spawnWorker>>;

async function spawnWorker(env: Env, wrapper: string[]) {
  const [program, ...args] = [...wrapper, process.execPath, join(ROOT, 'test/.build/worker.js')];
  const child = spawn(program, args, {
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const exited = once(child, 'exit');
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (output += data));
  await until(() => /^ready$/m.test(output) || child.exitCode !== null, 'the worker to be ready');
  if (child.exitCode !== null) throw new Error(`The worker did not start:\n${output}`);
  const end = (signal: NodeJS.Signals) => async () => {
    child.kill(signal);
    await exited;
  };
  return {
    pid: child.pid!,
    child,
    home: env.MATINS_HOME!,
    output: () => output,
    kill: end('SIGKILL'),
    stop: end('SIGTERM'),
  };
}

export type Stack = Awaited<ReturnType<typeof startStack>>;

/**
 * A real Temporal server and a real worker process, in a home of their own.
 * With `minuteMs`, each minute of a cron lasts that long for the worker.
 */
export async function startStack(options: { env?: Env; minuteMs?: number; worker?: boolean; home?: string } = {}) {
  const witness = await startWitness();
  const base = cleanEnv(options.home);
  const home = new Home(base.MATINS_HOME);
  const env: Env = {
    ...base,
    MATINS_MIN_INTERVAL: '1m',
    MATINS_SANDBOX_PORTS: String(witness.port),
    CALENDAR_MINUTE_MS: options.minuteMs?.toString(),
    ...options.env,
  };
  const startServer = (port = 0) => startEmbeddedServer({ home, port, uiPort: 0, report: console.log });
  let server = await startServer();
  const { address } = server.server.options;
  const workers: TestWorker[] = [];
  const matins = await connect({ env });

  const stack = {
    matins,
    temporal: matins.context.temporal,
    witness,
    home,
    env,
    address,
    workers,
    get server() {
      return server;
    },
    /** The worker that was started last. */
    get worker() {
      return workers.at(-1)!;
    },
    cli: (args: string[], more: { input?: string; cwd?: string; env?: Env } = {}) =>
      runCli(args, { ...env, ...more.env }, more),
    async startWorker(more: Env = {}, wrapper: string[] = []) {
      const elsewhere = more.MATINS_HOME && { TEMPORAL_ADDRESS: address };
      workers.push(await spawnWorker({ ...env, ...elsewhere, ...more }, wrapper));
      return stack.worker;
    },
    async killAndRestartServer() {
      process.kill(server.pid, 'SIGKILL');
      await server.exited;
      server = await startServer(Number(address.split(':')[1]));
    },
    /** Waits until a run's first stage sits in the supervisor, ready for its instant. */
    armed: (runId: string) =>
      until(() => readdirSync(home.work(runId, 'stages'), { recursive: true }).length > 1, `${runId} to be armed`),
    /** Makes an automation as it would stand had it been created at `since` and slept ever after. */
    async createAsOf(since: number, schedule: object) {
      const policy = { ...DEFAULT_POLICY, minIntervalMs: 60_000 };
      const [definition] = defineSchedule(schedule, { owner: { kind: 'api' }, policy, now: since, baseFolder: '/' });
      const memo = { definition, standing: newStanding(since) };
      await matins.context.temporal.workflow.start('automation', {
        workflowId: definition.id,
        taskQueue: 'matins',
        args: [memo],
        memo,
        typedSearchAttributes: attributePairs({ ...automationAttributes(memo), dueAt: nextStart(memo, since) }),
      });
    },
    /** Runs an automation by hand, to its end. */
    async runNow(id: string, more?: { publish?: boolean }) {
      return matins.runs.wait((await matins.automations.trigger(id, more)).id);
    },
    /** An automation's ended records, oldest first, once they satisfy `enough`. */
    async records(automation: string, enough: number | ((records: RunRecord[]) => unknown), timeoutMs?: number) {
      let ended: RunRecord[] = [];
      const probe = async () => {
        ended = (await matins.runs.list({ automation, limit: 5000 })).filter((record) => !isOpen(record)).reverse();
        return typeof enough === 'number' ? ended.length >= enough : enough(ended);
      };
      await until(probe, undefined, timeoutMs).catch((error) => {
        const found = ended.map(({ id, status, reason, message }) => `${id} ${status} ${reason} ${message}`).join('\n');
        throw new Error(
          `Records of ${automation} never met ${enough.toString()}:\n${found}\n${stack.worker?.output().slice(-3000)}`,
          { cause: error },
        );
      });
      return ended;
    },
    async stop() {
      witness.close();
      await matins.close();
      await Promise.all(workers.map((worker) => worker.kill()));
      await server.stop();
      // A supervisor ends, and its stages with it, when its folder goes.
      for (const worker of workers) rmSync(join(worker.home, 'supervisor'), { recursive: true, force: true });
    },
  };
  try {
    if (options.worker !== false) await stack.startWorker();
  } catch (error) {
    await stack.stop();
    throw error;
  }
  return stack;
}

/** One stack for a whole file. The object is filled in before the first test. */
export function useStack(
  options: Parameters<typeof startStack>[0] | (() => Promise<Parameters<typeof startStack>[0]>) = {},
) {
  const stack = {} as Stack;
  beforeAll(
    async () =>
      void Object.setPrototypeOf(stack, await startStack(typeof options === 'function' ? await options() : options)),
  );
  afterAll(() => stack.stop());
  return stack;
}

/** An instant a few seconds from now, for `at`. */
export const soon = (seconds = 3) => new Date(Math.ceil(Date.now() / 1000 + seconds) * 1000).toISOString();

/** Timing for automations that are only ever run by hand. */
export const NEVER = { at: '2099-01-01T00:00:00Z' };
