import picomatch from 'picomatch';
import { readControl, update } from '../src/client/context';
import { CONTROL_MESSAGES, type ControlMemo, covers, describeHold, type Reservation } from '../src/protocol/control';
import { CONTROL_ID, QUEUES } from '../src/protocol/names';
import { policyOf } from '../src/host/settings';
import type { DailyBudget } from '../src/rules/budget';
import type { Grant } from '../workflows/control';
import type { Site } from './site';

export interface Brakes {
  /** Why the run may not start, if it may not. */
  held?: string;
  quotas: ControlMemo['quotas'];
  daily?: DailyBudget;
}

/** Tells the control workflow this worker's rules. One that was terminated by hand is started again with its holds. */
export async function announce(site: Site): Promise<void> {
  const { holds, quotas } = await readControl(site);
  const memo = { holds, quotas };
  await site.temporal.workflow.signalWithStart('control', {
    workflowId: CONTROL_ID,
    taskQueue: QUEUES.main,
    staticSummary: 'Holds, usage limits and the daily budget',
    args: [{ version: 1, ...memo, spent: {}, reservations: [] }],
    memo,
    signal: CONTROL_MESSAGES.announce,
    signalArgs: [policyOf(site.settings)],
  });
}

function notAllowed({ settings: { allowedRepos } }: Site, scope: string, url: string | undefined): string | undefined {
  if (!url || allowedRepos.length === 0 || picomatch.isMatch(scope, allowedRepos)) return undefined;
  if (allowedRepos.includes(url) || picomatch.isMatch(url, allowedRepos, { dot: true })) return undefined;
  return `The repo "${scope}" is not on the operator's allowlist (MATINS_ALLOWED_REPOS).`;
}

export async function readBrakes(
  site: Site,
  subject: { scope: string; tenant?: string; url?: string },
): Promise<Brakes> {
  const { holds, quotas } = await readControl(site);
  const hold = holds.find((candidate) => covers(candidate, subject));
  const { dailyBudgetUsd: dailyUsd, defaultRunUsd } = site.settings;
  return {
    held: hold ? describeHold(hold) : notAllowed(site, subject.scope, subject.url),
    quotas,
    daily: dailyUsd === undefined ? undefined : { dailyUsd, defaultRunUsd },
  };
}

export const reserveBudget = (site: Site, reservation: Reservation): Promise<Grant> =>
  update(site, CONTROL_ID, CONTROL_MESSAGES.reserve, reservation);
