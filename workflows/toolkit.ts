import {
  ActivityFailure,
  allHandlersFinished,
  ApplicationFailure,
  CancellationScope,
  condition,
  isCancellation,
  makeContinueAsNewFunc,
  proxyActivities,
  proxyLocalActivities,
  rootCause,
  TimeoutFailure,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { FleetActivities } from '../activities';
import { DAY } from '../src/protocol/duration';
import { attributePairs, type AttributeValues, REFUSAL } from '../src/protocol/names';
import type { Problem } from '../src/protocol/problems';

export const local = proxyLocalActivities<FleetActivities>({
  startToCloseTimeout: '30s',
  retry: { initialInterval: '200ms', maximumInterval: '10s' },
});

export const fleet = proxyActivities<FleetActivities>({
  startToCloseTimeout: '90s',
  heartbeatTimeout: '5s',
  retry: { initialInterval: '500ms', maximumInterval: '10s' },
});

export function refuse(...problems: Problem[]): ApplicationFailure {
  return ApplicationFailure.nonRetryable(problems.map(({ message }) => message).join('\n'), REFUSAL, problems);
}

export const causeOf = (error: unknown): string => rootCause(error) ?? String(error);

export function timeoutOf(error: unknown): TimeoutFailure['timeoutType'] {
  return error instanceof ActivityFailure && error.cause instanceof TimeoutFailure
    ? error.cause.timeoutType
    : undefined;
}

/** Even a sleep with no end has a timer, so that no task that wakes from it is empty. See `Inbox.report`. */
const LONGEST_SLEEP_MS = 3650 * DAY;

/** Waits until `wake` holds or the clock reaches `at`. A timer in the past would cost a second, so none is set. */
export async function sleepUntil(at: number, wake: () => boolean, summary?: string): Promise<void> {
  if (wake() || at <= Date.now()) return;
  await condition(wake, Math.min(at - Date.now(), LONGEST_SLEEP_MS), { summary });
}

/** Runs `work`, and cancels it if `interrupted` comes to hold first. Undefined when the cancel took effect. */
export async function unless<T>(interrupted: () => boolean, work: () => Promise<T>): Promise<T | undefined> {
  const scope = new CancellationScope();
  let settled = false;
  const result = scope.run(work).then(
    (value) => ({ value }),
    (error: unknown) => ({ error }),
  );
  void result.then(() => (settled = true));
  await condition(() => settled || interrupted());
  if (!settled) scope.cancel();
  const outcome = await result;
  if ('value' in outcome) return outcome.value;
  if (scope.consideredCancelled && isCancellation(outcome.error)) return undefined;
  throw outcome.error;
}

/** Writes only what differs, since each write costs an event and an update of the index. */
export function show(memo: Record<string, unknown>, attributes: AttributeValues = {}): void {
  const info = workflowInfo();
  const differs = (one: unknown, other: unknown): boolean => JSON.stringify(one) !== JSON.stringify(other);
  const changed = Object.entries(memo).filter(([key, value]) => differs(value, info.memo?.[key]));
  // Copied, because the SDK keeps the object and later changes to it would look as if they had been written.
  if (changed.length > 0) upsertMemo(JSON.parse(JSON.stringify(Object.fromEntries(changed))) as typeof memo);

  const updates = attributePairs(attributes, true).filter(({ key, value }) =>
    differs(value, info.typedSearchAttributes.get(key) ?? null),
  );
  if (updates.length > 0) upsertSearchAttributes(updates);
}

/** A short history keeps the replay of a sleeper quick. */
export function historyIsLong(): boolean {
  const { historyLength, continueAsNewSuggested } = workflowInfo();
  return historyLength > 250 || continueAsNewSuggested;
}

/** A plain continue-as-new would put the memo back to what it was at the start. */
export function continueWith(state: unknown): Promise<never> {
  return makeContinueAsNewFunc({ memo: workflowInfo().memo })(state);
}

const unheard = (work: () => unknown) => async (): Promise<void> => {
  try {
    await work();
  } catch (error) {
    if (!(error instanceof ApplicationFailure)) throw error;
  }
};

/** Runs messages one at a time from the main body, so that no two interleave at an await. */
export class Inbox {
  private readonly reports: (() => Promise<void>)[] = [];
  private readonly waiting: (() => Promise<void>)[] = [];

  get isEmpty(): boolean {
    return this.reports.length + this.waiting.length === 0;
  }

  /** For an update: the caller gets the result or the refusal. */
  ask<T>(work: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => this.waiting.push(() => work().then(resolve, reject)));
  }

  /** For a signal: nobody is there to hear a refusal. */
  tell(work: () => unknown): void {
    this.waiting.push(unheard(work));
  }

  /**
   * For a child's end or a cancel, which go before all messages. Temporal's core can run a task that had no command
   * together with an update that follows, update first, where a replay runs them apart. So the order of arrival is
   * not to be trusted.
   */
  report(work: () => unknown): void {
    this.reports.push(unheard(work));
  }

  async takeOne(): Promise<void> {
    await (this.reports.shift() ?? this.waiting.shift())?.();
  }

  /** Whether the workflow can close now without dropping a message. */
  async drained(): Promise<boolean> {
    await condition(() => allHandlersFinished() || !this.isEmpty);
    return this.isEmpty;
  }
}
