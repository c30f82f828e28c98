import type { Handler } from 'hono';
import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { listAutomations, nextStart } from '../client/automations';
import type { Context } from '../client/context';
import { listRecords } from '../client/records';
import { sharedRead } from '../client/shared-read';
import { where } from '../client/visibility';
import type { Health } from '../model/insight';
import type { AutomationMemo } from '../protocol/automation';
import { DAY, MINUTE, SECOND } from '../protocol/duration';

/** A run shows in the index a little after it ends, so each scrape reads this far back into the last one's time. */
const INDEX_LAG_MS = 2 * MINUTE;
const LATENESS_BUCKETS = [0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300, 1800, 3600];

type Gauges<Source> = Record<string, [help: string, read: (source: Source) => number | undefined]>;

const seconds = (ms: number | undefined): number | undefined => (ms === undefined ? undefined : ms / SECOND);

const FLEET: Gauges<Health | undefined> = {
  temporal_up: ['1 when the Temporal server answers.', (health) => Number(health !== undefined)],
  healthy: ['1 when a worker answers and no firing is overdue.', (health) => Number(health?.healthy ?? false)],
  workers: ['Workers that are polling.', (health) => health?.workers.length],
  overdue: ['Firings untouched a minute after their instant, counted up to 20.', (health) => health?.overdue.length],
  automations: ['Automations, firing or not.', (health) => health?.automations],
  runs_running: ['Runs that are going.', (health) => health?.running],
  runs_queued: ['Runs that wait for a slot or a quota.', (health) => health?.queued],
  alerts_open: ['Alerts not yet resolved.', (health) => health?.openAlerts],
  holds: ['Holds in force.', (health) => health?.holds.length],
};

const EACH_AUTOMATION: Gauges<AutomationMemo> = {
  automation_failure_streak: ['Failed runs in a row.', ({ standing }) => standing.failureStreak],
  automation_paused: ['1 while it is paused.', ({ standing }) => Number(standing.paused)],
  automation_last_success_timestamp_seconds: [
    'When its newest successful run ended.',
    ({ standing }) => seconds(standing.succeededAt),
  ],
  automation_next_firing_timestamp_seconds: ['When it next starts.', (memo) => seconds(nextStart(memo, Date.now()))],
};

/** Made anew for each scrape, so that what is unknown or deleted is absent and never stale. */
function gaugesOf(health: Health | undefined, memos: AutomationMemo[]): Registry {
  const registry = new Registry();
  const gauge = (name: string, help: string, labelNames: string[] = []): Gauge =>
    new Gauge({ name: `matins_${name}`, help, labelNames, registers: [registry] });
  for (const [name, [help, read]] of Object.entries(FLEET)) {
    const value = read(health);
    if (value !== undefined) gauge(name, help).set(value);
  }
  for (const [name, [help, read]] of Object.entries(EACH_AUTOMATION)) {
    const series = gauge(name, help, ['automation']);
    for (const memo of memos) {
      const value = read(memo);
      if (value !== undefined) series.set({ automation: memo.definition.id }, value);
    }
  }
  return registry;
}

/** Counts the runs that end from now on. Each `catchUp` reads only what has ended since the one before. */
function runCounters(context: Context): { registry: Registry; catchUp: () => Promise<void> } {
  const registry = new Registry();
  const registers = [registry];
  const runs = new Counter({
    name: 'matins_runs_total',
    help: 'Runs and skipped firings that have ended.',
    labelNames: ['status'],
    registers,
  });
  const lateness = new Histogram({
    name: 'matins_run_lateness_seconds',
    help: 'How late scheduled runs started, observed when they end.',
    buckets: LATENESS_BUCKETS,
    registers,
  });
  for (const status of ['succeeded', 'failed', 'cancelled', 'skipped']) runs.inc({ status }, 0);

  let since = Date.now();
  let counted = new Set<string>();
  async function catchUp(): Promise<void> {
    const now = Date.now();
    const records = await listRecords(context, [where.closed, where.closedSince(Math.max(since, now - DAY))]);
    for (const { id, status, count = 1, latenessMs } of records) {
      if (counted.has(id)) continue;
      runs.inc({ status }, count);
      if (latenessMs !== null && status !== 'skipped') lateness.observe(latenessMs / SECOND);
    }
    counted = new Set(records.map(({ id }) => id));
    since = Math.max(since, now - INDEX_LAG_MS);
  }
  return { registry, catchUp };
}

export function serveMetrics(context: Context, readHealth: () => Promise<Health | undefined>): Handler {
  const counters = runCounters(context);
  const scrape = sharedRead(2 * SECOND, async () => {
    const health = await readHealth();
    const [memos] = health ? await Promise.all([listAutomations(context), counters.catchUp()]) : [[]];
    return Registry.merge([gaugesOf(health, memos), counters.registry]).metrics();
  });
  return async (c) => c.body(await scrape(), 200, { 'Content-Type': Registry.PROMETHEUS_CONTENT_TYPE });
}
