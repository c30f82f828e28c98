import { getExternalWorkflowHandle } from '@temporalio/workflow';
import { CONTROL_MESSAGES } from '../../src/protocol/control';
import type { Definition } from '../../src/protocol/definition';
import { CONTROL_ID } from '../../src/protocol/names';
import type { Past } from '../../src/protocol/run';
import { type DailyBudget, dayOf, formatUsd, reservationFor } from '../../src/rules/budget';
import { fleet } from '../toolkit';
import type { RunState } from './state';

/** The control workflow keeps only shared figures, so a run does not fail for want of it. */
export async function tellControl(message: string, argument: unknown): Promise<void> {
  await getExternalWorkflowHandle(CONTROL_ID)
    .signal(message, argument)
    .catch(() => undefined);
}

/** A run's claim on its automation's month and on the operator's day. */
export class Budget {
  private claimedDay = false;

  constructor(
    private readonly run: RunState,
    private readonly definition: Definition,
    private readonly past: Past,
    private readonly daily: DailyBudget | undefined,
  ) {}

  /** Sets the money aside, once. Says why not if it cannot. */
  async reserve(): Promise<string | undefined> {
    const { run, daily } = this;
    if (run.record.reservedUsd !== undefined) return undefined;
    const startAt = Math.max(run.startAt, Date.now());
    const { usd, refusal } = reservationFor(this.definition.schedule.budget, this.past, daily, startAt);
    if (usd === undefined) return refusal;
    if (daily) {
      const { granted, usedUsd } = await fleet.reserveBudget({
        runId: run.id,
        day: dayOf(startAt),
        usd,
        dailyUsd: daily.dailyUsd,
      });
      if (!granted) {
        const figures = `${formatUsd(usedUsd)} of today's ${formatUsd(daily.dailyUsd)} is spent or set aside`;
        return `It needs ${formatUsd(usd)}, and ${figures} (MATINS_DAILY_BUDGET_USD).`;
      }
      this.claimedDay = true;
    }
    run.record.reservedUsd = usd;
    return undefined;
  }

  async settle(usd: number): Promise<void> {
    if (this.claimedDay) await tellControl(CONTROL_MESSAGES.settle, { runId: this.run.id, usd });
    this.claimedDay = false;
  }
}
