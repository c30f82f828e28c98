import type { Scores } from '../model/insight';
import type { RunRecord } from '../model/record';
import type { PullRequestState } from '../protocol/publish';
import { isOpen } from '../protocol/run';
import { knownCost, sumUsd } from '../rules/budget';

export function groupBy<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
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

/** Each pull request's state by its number, as the newest run to look found it. `records` are newest first. */
export const pullRequestStates = (records: RunRecord[]): Map<number, PullRequestState> =>
  new Map(
    records
      .toReversed()
      .flatMap(({ pullRequests = [] }) => pullRequests.map(({ number, state }) => [number, state] as const)),
  );
