import type { RunRecord, StageRecord } from '../model/record';
import type { Schedule } from '../protocol/definition';
import { iso } from '../protocol/names';
import type { Past } from '../protocol/run';

export const monthOf = (ms: number): string => iso(ms).slice(0, 7);
export const dayOf = (ms: number): string => iso(ms).slice(0, 10);

/** Rounds away the error of adding floats, so that ten times $0.10 fits in $1. */
export const roundUsd = (usd: number): number => Math.round(usd * 1e8) / 1e8;
export const sumUsd = (amounts: number[]): number => roundUsd(amounts.reduce((sum, usd) => sum + usd, 0));
export const formatUsd = (usd: number): string => `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`;

const mayHaveSpent = ({ agent, startedAt, reason }: StageRecord): boolean =>
  Boolean(agent && (startedAt || reason === 'lost'));

/** Unknown as soon as one agent's cost is. */
export function costOf(stages: StageRecord[]): number | null {
  const costs = stages.filter(mayHaveSpent);
  return costs.every((stage) => typeof stage.costUsd === 'number')
    ? sumUsd(costs.map((stage) => stage.costUsd ?? 0))
    : null;
}

export const knownCost = (stages: StageRecord[]): number => sumUsd(stages.map((stage) => stage.costUsd ?? 0));

/** The provider refused it before any response, so it has no figure and yet spent nothing. */
const wasTurnedAway = ({ reason, usage }: StageRecord): boolean =>
  !usage && (reason === 'agent_auth' || reason === 'quota');

/** What a run takes from its budgets. One of unknown cost uses up its reservation. */
export function chargeOf({ costUsd, reservedUsd = 0, stages }: RunRecord): number {
  if (typeof costUsd === 'number') return costUsd;
  const unpriced = stages.filter((stage) => mayHaveSpent(stage) && typeof stage.costUsd !== 'number');
  const spentNoMore = unpriced.length > 0 && unpriced.every(wasTurnedAway);
  return Math.max(spentNoMore ? 0 : reservedUsd, knownCost(stages));
}

export interface DailyBudget {
  dailyUsd: number;
  /** Reserved for a run that names no `runUsd`. */
  defaultRunUsd: number;
}

/** What a run must set aside, which is also its agents' cap; or why the month cannot pay for it. */
export function reservationFor(
  budget: Schedule['budget'],
  past: Past,
  daily: DailyBudget | undefined,
  startAt: number,
): { usd?: number; refusal?: string } {
  const spent = past.spend?.month === monthOf(startAt) ? past.spend.usd : 0;
  const monthLeft = roundUsd((budget?.monthUsd ?? Infinity) - spent);
  const usd = budget?.runUsd ?? Math.min(monthLeft, daily ? Math.min(daily.defaultRunUsd, daily.dailyUsd) : Infinity);
  if (budget?.monthUsd !== undefined && (usd > monthLeft || usd <= 0)) {
    const figures = `${formatUsd(spent)} of this month's ${formatUsd(budget.monthUsd)} is spent`;
    return { refusal: `${figures}, which leaves too little for a run. Raise budget.monthUsd, or wait for next month.` };
  }
  return Number.isFinite(usd) ? { usd } : {};
}
