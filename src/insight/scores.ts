import type { Outcome, Scores } from '../model/insight';
import type { RunRecord } from '../model/record';
import type { Limits } from '../protocol/definition';
import { DAY } from '../protocol/duration';
import { isOpen } from '../protocol/run';
import { knownCost, sumUsd } from '../rules/budget';

export const SCORE_WINDOW_MS = 30 * DAY;

const ascending = (values: number[]): number[] => values.sort((one, other) => one - other);
const nearestRank = (sorted: number[], share: number): number => sorted[Math.ceil(sorted.length * share) - 1] ?? 0;
const median = (sorted: number[]): number =>
  (nearestRank(sorted, 0.5) + (sorted[Math.floor(sorted.length / 2)] ?? 0)) / 2;

export function groupBy<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}

function outcomeOf({ id, trigger, status, reason, dueAt, latenessMs, startedAt, finishedAt }: RunRecord): Outcome {
  const durationMs = startedAt && finishedAt ? Date.parse(finishedAt) - Date.parse(startedAt) : null;
  return { id, trigger, status, reason, dueAt, latenessMs, durationMs };
}

/** How many firings or runs these records stand for. */
export const countOf = (records: RunRecord[]): number => records.reduce((sum, { count = 1 }) => sum + count, 0);

export function spendOf(records: RunRecord[]): Pick<Scores, 'costUsd' | 'runsOfUnknownCost'> {
  return {
    costUsd: sumUsd(records.map((record) => record.costUsd ?? knownCost(record.stages))),
    runsOfUnknownCost: records.filter((record) => record.costUsd === null && record.startedAt && !isOpen(record))
      .length,
  };
}

function pullRequestsOf(records: RunRecord[]): Scores['pullRequests'] {
  const states = new Map(
    records
      .toReversed()
      .flatMap((record) => record.pullRequests ?? [])
      .map((pull) => [pull.number, pull.state]),
  );
  const proposing = records.filter(({ publish }) => publish?.pullRequest && publish.outcome !== 'rejected');
  const pulls = [...groupBy(proposing, ({ publish }) => String(publish?.pullRequest))].map(([key, runs]) => {
    const { costUsd, runsOfUnknownCost } = spendOf(runs);
    return { number: Number(key), costUsd: runsOfUnknownCost > 0 ? null : costUsd };
  });
  const mergedCosts = pulls.filter(({ number }) => states.get(number) === 'merged');
  return {
    opened: proposing.filter(({ publish }) => publish?.outcome === 'opened').length,
    merged: mergedCosts.length,
    closed: pulls.filter(({ number }) => states.get(number) === 'closed').length,
    mergedCosts,
  };
}

/** `records` are one automation's, newest first. */
export function score(automation: string, limits: Limits, records: RunRecord[], recentCount: number): Scores {
  const ended = records.filter((record) => !isOpen(record));
  const byStatus = groupBy(ended, ({ status }) => status);
  const [succeeded = [], failed = [], cancelled = [], skipped = []] = [
    'succeeded',
    'failed',
    'cancelled',
    'skipped',
  ].map((status) => byStatus.get(status));
  const finished = [...succeeded, ...failed];
  const onSchedule = records.filter(({ trigger, status }) => trigger === 'schedule' && status !== 'skipped');
  const lateness = ascending(onSchedule.flatMap(({ latenessMs }) => latenessMs ?? []));
  const durations = ascending(finished.flatMap((record) => outcomeOf(record).durationMs ?? []));
  const skips = [...groupBy(skipped, ({ reason }) => String(reason))].map(([reason, group]) => [
    reason,
    countOf(group),
  ]);
  const lastRun = ended.find(({ startedAt, status }) => startedAt ?? status === 'failed');
  return {
    automation,
    latenessMs: lateness.length > 0 ? { median: median(lateness), worst: nearestRank(lateness, 1) } : null,
    graceMs: limits.graceMs,
    successRate: finished.length > 0 ? succeeded.length / finished.length : null,
    succeeded: succeeded.length,
    failed: failed.length,
    cancelled: cancelled.length,
    durationMs: durations.length > 0 ? { median: median(durations), p95: nearestRank(durations, 0.95) } : null,
    timeoutMs: limits.timeoutMs,
    skips: Object.fromEntries(skips) as Scores['skips'],
    ...spendOf(records),
    pullRequests: pullRequestsOf(records),
    lastRun: lastRun ? outcomeOf(lastRun) : null,
    recent: ended.slice(0, recentCount).map(outcomeOf),
  };
}
