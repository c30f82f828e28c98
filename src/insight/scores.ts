import type { Outcome, Scores } from '../model/insight';
import type { RunRecord, RunStatus } from '../model/record';
import type { Limits } from '../protocol/definition';
import { DAY } from '../protocol/duration';
import { durationOf, isOpen } from '../protocol/run';
import { countOf, groupBy, pullRequestStates, spendOf } from './totals';

export const SCORE_WINDOW_MS = 30 * DAY;

const ascending = (values: number[]): number[] => values.sort((one, other) => one - other);
const nearestRank = (sorted: number[], share: number): number => sorted[Math.ceil(sorted.length * share) - 1] ?? 0;
const median = (sorted: number[]): number =>
  (nearestRank(sorted, 0.5) + (sorted[Math.floor(sorted.length / 2)] ?? 0)) / 2;

function outcomeOf(record: RunRecord): Outcome {
  const { id, trigger, status, reason, dueAt, latenessMs } = record;
  return { id, trigger, status, reason, dueAt, latenessMs, durationMs: durationOf(record) };
}

function latenessOf(records: RunRecord[]): Scores['latenessMs'] {
  const onSchedule = records.filter(({ trigger, status }) => trigger === 'schedule' && status !== 'skipped');
  const sorted = ascending(onSchedule.flatMap(({ latenessMs }) => latenessMs ?? []));
  return sorted.length > 0 ? { median: median(sorted), worst: nearestRank(sorted, 1) } : null;
}

function durationsOf(records: RunRecord[]): Scores['durationMs'] {
  const sorted = ascending(records.flatMap((record) => durationOf(record) ?? []));
  return sorted.length > 0 ? { median: median(sorted), p95: nearestRank(sorted, 0.95) } : null;
}

function countsByReason(skips: RunRecord[]): Scores['skips'] {
  const groups = groupBy(skips, ({ reason }) => String(reason));
  return Object.fromEntries([...groups].map(([reason, group]) => [reason, countOf(group)]));
}

function pullRequestsOf(records: RunRecord[]): Scores['pullRequests'] {
  const states = pullRequestStates(records);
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
  const withStatus = (wanted: RunStatus): RunRecord[] => ended.filter(({ status }) => status === wanted);
  const succeeded = withStatus('succeeded');
  const failed = withStatus('failed');
  const finished = [...succeeded, ...failed];
  const lastRun = ended.find(({ startedAt, status }) => startedAt ?? status === 'failed');
  return {
    automation,
    latenessMs: latenessOf(records),
    graceMs: limits.graceMs,
    successRate: finished.length > 0 ? succeeded.length / finished.length : null,
    succeeded: succeeded.length,
    failed: failed.length,
    cancelled: withStatus('cancelled').length,
    durationMs: durationsOf(finished),
    timeoutMs: limits.timeoutMs,
    skips: countsByReason(withStatus('skipped')),
    ...spendOf(records),
    pullRequests: pullRequestsOf(records),
    lastRun: lastRun ? outcomeOf(lastRun) : null,
    recent: ended.slice(0, recentCount).map(outcomeOf),
  };
}
