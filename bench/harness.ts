import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { connect } from '../src';
import { Home } from '../src/host/home';
import { startEmbeddedServer } from '../src/worker/embedded';
import { CLI, cleanEnv } from '../test/support/stack';
import { until } from '../test/support/wait';

export const ROUNDS = Number(process.env.BENCH_ROUNDS ?? 3);

export const percentile = (values: number[], share: number) =>
  values.toSorted((one, other) => one - other)[Math.ceil(values.length * share) - 1];

const digits = (value: number) =>
  value >= 100 ? Math.round(value).toLocaleString('en') : value.toPrecision(value >= 10 ? 3 : 2);

/** The median of some rounds, with their range. */
export const spread = (values: number[], unit = 'ms') =>
  `${digits(percentile(values, 0.5))} ${unit} (${digits(Math.min(...values))}–${digits(Math.max(...values))})`;

export const ratio = (slow: number[], quick: number[]) => `${digits(percentile(slow, 0.5) / percentile(quick, 0.5))}×`;

export const row = (...cells: (string | number)[]) => console.log(`| ${cells.join(' | ')} |`);

export async function timed(work: () => unknown) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function rounds(work: () => unknown, count = ROUNDS) {
  await work();
  const times: number[] = [];
  while (times.length < count) times.push(await timed(work));
  return times;
}

export const sleepUntil = (at: number) => sleep(Math.max(at - Date.now(), 0));
export const secondsAhead = (seconds: number) => Math.ceil(Date.now() / 1000 + seconds) * 1000;

export function cpuMs(pid: number) {
  const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ');
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

export function memoryMb(pid: number, field: 'VmRSS' | 'VmHWM' = 'VmRSS') {
  return Math.round(
    Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1]) / 1024,
  );
}

const children = new Set<ChildProcess>();
process.on('exit', () => children.forEach((child) => child.kill('SIGKILL')));

/** Starts a Node program and waits for it to say that it is ready. */
export async function startProgram(args: string[], env: NodeJS.ProcessEnv) {
  const child = spawn(process.execPath, args, { env, stdio: ['ignore', 'pipe', 'inherit'] });
  children.add(child);
  const exited = once(child, 'exit');
  let output = '';
  await new Promise<void>((ready, fail) => {
    child.stdout.on('data', (data) => {
      if (/ready/.test((output += data))) ready();
    });
    void exited.then(() => fail(new Error(`${args.join(' ')} ended:\n${output}`)));
  });
  return { pid: child.pid!, output: () => output, stop: () => (child.kill('SIGTERM'), exited) };
}

export type Rig = Awaited<ReturnType<typeof startRig>>;

/** The server of `matins up` and a worker as shipped. The one extra setting lifts the start rate limit of Schedules. */
export async function startRig(settings: NodeJS.ProcessEnv = {}) {
  const env = { ...cleanEnv(), MATINS_SLOTS: '2000', MATINS_MIN_INTERVAL: '1m', ...settings };
  const home = new Home(env.MATINS_HOME);
  const lifted = { 'worker.schedulerNamespaceStartWorkflowRPS': 100_000 };
  const server = await startEmbeddedServer({ home, port: 0, uiPort: 0, report: console.error, settings: lifted });
  const matins = await connect({ env });
  const rig = {
    env,
    home,
    server,
    matins,
    temporal: matins.context.temporal,
    worker: await startProgram([CLI, 'worker'], env),
    async restartWorker(whileDown: () => Promise<unknown>) {
      await rig.worker.stop();
      await whileDown();
      rig.worker = await startProgram([CLI, 'worker'], env);
    },
    apply: (name: string, schedules: object[]) =>
      matins.automations.apply(`/bench/${name}.json`, JSON.stringify({ schedules })),
    /** Polls seldom, so that waiting does not disturb what is measured. */
    awaitCount: (query: string, count: number) =>
      until(
        async () => (await rig.temporal.workflow.count(query)).count >= count,
        `${count} of ${query}`,
        900_000,
        1000,
      ),
    /** Waits until the server and the worker have nothing left to do. */
    async awaitQuiet() {
      const used = () => cpuMs(server.pid) + cpuMs(rig.worker.pid);
      for (let before = -Infinity; used() - before > 120; await sleep(1000)) before = used();
    },
    async stop() {
      await rig.worker.stop();
      await matins.close();
      await server.stop();
      rmSync(home.root, { recursive: true, force: true, maxRetries: 5 });
    },
  };
  return rig;
}

export async function withRig(work: (rig: Rig) => Promise<void>, settings?: NodeJS.ProcessEnv) {
  const rig = await startRig(settings);
  try {
    await work(rig);
  } finally {
    await rig.stop();
  }
}
