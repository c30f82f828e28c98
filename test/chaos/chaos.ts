import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { mapPooled } from '../../src/client/pool';
import { tempFolder } from '../support/folders';
import { type Stack, startStack } from '../support/stack';
import { until } from '../support/wait';
import { findLeftovers, findWorkflowFaults } from './aftermath';
import { check } from './check';
import { dice } from './dice';
import type { Ledger } from './ledger';
import { Operator } from './operator';

export interface Plan {
  seed: number;
  /** Whether the two workers share a MATINS_HOME, and so a supervisor. */
  homes: 'shared' | 'separate';
  automations: number;
  /** The choice of seconds between an automation's firings. */
  periods: number[];
  /** Who is killed, in an order that the seed shuffles. */
  blows: Blow[];
  /** The blows are spread over this time. A slow machine takes longer and makes more firings. */
  durationMs: number;
  longestStageMs: number;
}

export type Blow = 'worker' | 'both workers' | 'server' | 'everything';

const DRAIN_MS = 90_000;

/** Lets each stage end after a while, most at once and a few badly, and writes it down. */
function directStages({ witness }: Stack, { starts }: Ledger, plan: Plan) {
  let directed = 0;
  return setInterval(() => {
    for (const sighting of witness.sightings.slice(directed)) {
      const random = dice(plan.seed, 'stage', directed++);
      const exitCode = random.chance(0.03) ? 1 : 0;
      const start = { stage: sighting.label, at: sighting.at, until: Infinity, exitCode, payload: sighting.payload };
      starts.push(start);
      const end = () => {
        start.until = Date.now();
        sighting.release(exitCode);
      };
      setTimeout(end, random.chance(0.15) ? random.between(0, plan.longestStageMs) : 0);
    }
  }, 20);
}

async function strike(stack: Stack, homes: string[], workers: Stack['workers'], plan: Plan) {
  const random = dice(plan.seed, plan.homes, 'blows');
  const blows = [...plan.blows];
  const kills = { workers: 0, server: 0 };
  const begunAt = Date.now();
  const gapMs = plan.durationMs / blows.length;
  for (let round = 0; blows.length > 0; round++) {
    await sleep(Math.max(begunAt + round * gapMs - Date.now(), 1000) + random.between(0, gapMs / 2));
    const [blow] = blows.splice(random.between(0, blows.length), 1);
    const victims = blow === 'server' ? [] : blow === 'worker' ? [random.between(0, 2)] : [0, 1];
    await Promise.all(victims.map((index) => workers[index].kill()));
    kills.workers += victims.length;
    if (blow === 'server' || blow === 'everything') {
      await stack.killAndRestartServer();
      kills.server++;
    } else await sleep(random.between(0, 1500));
    await Promise.all(victims.map(async (index) => (workers[index] = await startOn(stack, homes[index]))));
  }
  await sleep(Math.max(begunAt + plan.durationMs - Date.now(), 0));
  return kills;
}

const startOn = (stack: Stack, home: string) => stack.startWorker({ MATINS_HOME: home });

/** One actor for each automation and one for holds, until `signal` ends them. */
function meddle(operator: Operator, { subjects }: Ledger, plan: Plan, signal: AbortSignal) {
  const rest = (ms: number) => sleep(ms, true, { signal }).catch(() => false);
  setMaxListeners(0, signal);
  const cycleMs = Math.max(...plan.periods) * 1000;
  const actors = subjects.map(async (subject) => {
    const random = dice(plan.seed, plan.homes, subject.id);
    while (await rest(random.between(0, 5 * cycleMs))) {
      const action = random.pick(['pause', 'edit', 'run'] as const);
      if (action === 'edit') await operator.edit(subject, random);
      else if (action === 'run') await operator.runByHand(subject);
      else await operator.pause(subject, random.between(0, random.chance(0.25) ? 2 * cycleMs : cycleMs / 5));
    }
  });
  const holder = async () => {
    const random = dice(plan.seed, plan.homes, 'holds');
    while (await rest(random.between(0, cycleMs))) await operator.hold(random, random.between(0, cycleMs / 4));
  };
  return [...actors, holder()];
}

/** Fires automations on two workers while killing and meddling, then checks the promises against what the stages did. */
export async function runChaos(plan: Plan, onViolations?: (stack: Stack, violations: string[]) => Promise<void>) {
  const stack = await startStack({ minuteMs: 1000, worker: false });
  const ledger: Ledger = {
    subjects: [],
    stops: [],
    requested: [],
    starts: [],
    records: [],
    leftovers: [],
    workflowFaults: [],
  };
  const director = directStages(stack, ledger, plan);
  const calm = new AbortController();
  // The server is in a process group of its own, so Ctrl-C does not reach it.
  const abandon = () => {
    for (const { child } of stack.workers) child.kill('SIGKILL');
    process.kill(stack.server.pid, 'SIGKILL');
  };
  process.prependListener('exit', abandon);
  try {
    const homes = [stack.home.root, plan.homes === 'shared' ? stack.home.root : tempFolder()];
    const workers = await Promise.all(homes.map((home) => startOn(stack, home)));
    const operator = new Operator(stack, ledger, plan.periods);
    await mapPooled([...Array(plan.automations).keys()], (index) =>
      operator.create(index, dice(plan.seed, plan.homes, index)),
    );

    const meddling = meddle(operator, ledger, plan, calm.signal);
    const striking = strike(stack, homes, workers, plan).finally(() => calm.abort());
    // All must be over before the stack is stopped, even if one has failed.
    await Promise.allSettled([striking, ...meddling]);
    const [kills] = await Promise.all([striking, ...meddling]);

    await mapPooled(ledger.subjects, (subject) => operator.end(subject));
    const isClear = async () => {
      await sleep(500);
      ledger.leftovers = await findLeftovers(stack, homes);
      return ledger.leftovers.length === 0;
    };
    // Twice running, since the index lags. What is still there after the wait is for the check to report.
    await until(async () => (await isClear()) && isClear(), 'the end', DRAIN_MS).catch(isClear);
    ledger.records = await stack.matins.runs.list({ limit: 100_000 });
    const { histories, faults } = await findWorkflowFaults(stack);
    ledger.workflowFaults = faults;
    const violations = check(ledger);
    if (violations.length > 0) await onViolations?.(stack, violations);
    return { ledger, violations, figures: { ...tally(ledger), kills, histories } };
  } catch (error) {
    await onViolations?.(stack, [String(error)]);
    throw error;
  } finally {
    process.off('exit', abandon);
    clearInterval(director);
    await stack.stop();
  }
}

function tally({ records, starts, stops, subjects, requested }: Ledger) {
  const outcomes: Record<string, number> = {};
  for (const { status, reason, count = 1 } of records.filter(({ trigger }) => trigger === 'schedule')) {
    outcomes[reason ?? status] = (outcomes[reason ?? status] ?? 0) + count;
  }
  return {
    firings: Object.values(outcomes).reduce((sum, count) => sum + count, 0),
    ran: records.filter(({ trigger, startedAt }) => trigger === 'schedule' && startedAt).length,
    outcomes,
    stageStarts: starts.length,
    pauses: stops.filter(({ kind }) => kind === 'paused').length,
    holds: stops.filter(({ kind }) => kind === 'held').length,
    edits: subjects.reduce((sum, { edits }) => sum + edits.length - 2, 0),
    manualRuns: requested.length,
  };
}
