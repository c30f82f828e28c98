import {
  allHandlersFinished,
  CancellationScope,
  condition,
  defineQuery,
  defineSignal,
  defineUpdate,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Hold } from '../src/model/fleet';
import {
  CONTROL_MESSAGES as MESSAGES,
  type ControlMemo,
  type HoldTarget,
  type Reservation,
  sameTarget,
} from '../src/protocol/control';
import type { Policy } from '../src/protocol/definition';
import { DAY } from '../src/protocol/duration';
import { iso } from '../src/protocol/names';
import { dayOf, sumUsd } from '../src/rules/budget';
import { continueWith, historyIsLong, refuse, show } from './toolkit';

interface ControlState extends ControlMemo {
  version: 1;
  /** What ended runs have cost, by UTC day. */
  spent: Record<string, number>;
  reservations: Omit<Reservation, 'dailyUsd'>[];
}

const isText = (value: unknown): boolean => value === undefined || typeof value === 'string';

function checkTarget(target: HoldTarget & { reason?: string }): void {
  if (typeof target === 'object' && target !== null && [target.repo, target.tenant, target.reason].every(isText))
    return;
  throw refuse({ code: 'invalid_input', message: 'Send { "repo"?, "tenant"?, "reason"? }, each as text.' });
}

/** What all automations share: holds, usage limits and the daily budget. */
export async function control(carried?: ControlState): Promise<void> {
  const state: ControlState = carried ?? { version: 1, holds: [], quotas: {}, spent: {}, reservations: [] };
  const publish = (): void => show({ holds: state.holds, quotas: state.quotas, policy: state.policy });

  // A ping can run a pending signal ahead of its task, with a shorter history than a replay sees. No update is run so.
  let mustContinue = false;
  const answer = <T>(value: T): T => {
    mustContinue = historyIsLong();
    return value;
  };

  setHandler(defineQuery(MESSAGES.ping), () => undefined);
  setHandler(defineSignal<[Policy | undefined]>(MESSAGES.announce), (policy) => {
    if (Array.isArray(policy?.protectedTargets)) state.policy = policy;
    publish();
  });
  setHandler(
    defineUpdate<Hold, [HoldTarget & { reason?: string }]>(MESSAGES.hold),
    ({ repo, tenant, reason = 'no reason given' }) => {
      const hold = { repo, tenant, reason, since: iso(Date.now()) };
      state.holds = [...state.holds.filter((other) => !sameTarget(other, hold)), hold];
      publish();
      return answer(hold);
    },
    { validator: checkTarget },
  );
  setHandler(
    defineUpdate<{ released: Hold[]; holds: Hold[] }, [HoldTarget]>(MESSAGES.release),
    (target) => {
      const released = state.holds.filter((hold) => sameTarget(hold, target));
      state.holds = state.holds.filter((hold) => !released.includes(hold));
      publish();
      return answer({ released, holds: state.holds });
    },
    { validator: checkTarget },
  );
  setHandler(defineSignal<[{ credential: string; resetsAt: number } | undefined]>(MESSAGES.quota), (limit) => {
    if (typeof limit?.credential !== 'string' || !Number.isFinite(limit.resetsAt)) return;
    const lasting = Object.entries(state.quotas).filter(([, resetsAt]) => resetsAt > Date.now());
    state.quotas = Object.fromEntries([...lasting, [limit.credential, limit.resetsAt]]);
    publish();
  });
  setHandler(defineUpdate<Grant, [Reservation]>(MESSAGES.reserve), (request) => answer(reserve(state, request)), {
    validator: (request) => {
      if (Number.isFinite(request?.usd) && typeof request.day === 'string') return;
      throw refuse({ code: 'invalid_input', message: 'That is not a reservation.' });
    },
  });
  setHandler(defineSignal<[{ runId: string; usd: number } | undefined]>(MESSAGES.settle), (cost) => {
    const reservation = state.reservations.find(({ runId }) => runId === cost?.runId);
    if (!reservation || !cost || !Number.isFinite(cost.usd)) return;
    state.reservations = state.reservations.filter((other) => other !== reservation);
    state.spent[reservation.day] = sumUsd([state.spent[reservation.day] ?? 0, cost.usd]);
  });

  publish();
  // A stray cancel must not lift the holds.
  await CancellationScope.nonCancellable(() =>
    condition(() => (mustContinue || workflowInfo().continueAsNewSuggested) && allHandlersFinished()),
  );
  await continueWith(state);
}

export interface Grant {
  granted: boolean;
  usedUsd: number;
}

function reserve(state: ControlState, { dailyUsd, ...wanted }: Reservation): Grant {
  const yesterday = dayOf(Date.now() - DAY);
  state.spent = Object.fromEntries(Object.entries(state.spent).filter(([day]) => day >= yesterday));
  state.reservations = state.reservations.filter(({ runId, day }) => runId !== wanted.runId && day >= yesterday);
  const setAside = state.reservations.filter(({ day }) => day === wanted.day).map(({ usd }) => usd);
  const usedUsd = sumUsd([state.spent[wanted.day] ?? 0, ...setAside]);
  const granted = wanted.usd > 0 && sumUsd([usedUsd, wanted.usd]) <= dailyUsd;
  if (granted) state.reservations.push(wanted);
  return { granted, usedUsd };
}
