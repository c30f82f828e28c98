import type { LastRun } from '../model/automation';
import type { Definition, Owner } from './definition';
import type { AttributeValues } from './names';
import type { Problem } from './problems';

/** What a reader needs beside the definition. Both are in the memo, so reading needs no worker. */
export interface Standing {
  /** Counts changes, so that a writer can tell when lists show its own. */
  revision: number;
  paused: boolean;
  retired: boolean;
  deleted: boolean;
  /** No instant up to here fires, since the schedule did not have it in time. */
  firesAfter: number;
  failureStreak: number;
  lastRun: LastRun | null;
  /** When its newest successful run ended. */
  succeededAt?: number;
}

export interface AutomationMemo {
  definition: Definition;
  standing: Standing;
}

export const AUTOMATION_MESSAGES = {
  // Signals as well as updates, so that they can be sent from Temporal's own tools.
  pause: 'pause',
  resume: 'resume',
  run: 'run',
  // Updates.
  put: 'put',
  retire: 'retire',
  delete: 'delete',
  // Signals from runs.
  runEnded: 'runEnded',
  stoodDown: 'stoodDown',
  /** Continues as new at once, which moves a sleeper onto today's code with an empty history. */
  renew: 'renew',
} as const;

export interface ChangeAnswer extends AutomationMemo {
  /** The run that had started already, and goes on. */
  going: string[];
}

export function newStanding(now: number): Standing {
  return {
    revision: 0,
    paused: false,
    retired: false,
    deleted: false,
    firesAfter: now,
    failureStreak: 0,
    lastRun: null,
  };
}

export const isEnabled = ({ definition, standing }: AutomationMemo): boolean =>
  definition.schedule.enabled && !standing.retired && !standing.deleted;

export const isFiring = (memo: AutomationMemo): boolean => isEnabled(memo) && !memo.standing.paused;

export function automationAttributes(memo: AutomationMemo): AttributeValues {
  const { id, scope, owner, schedule, deduplicationKey } = memo.definition;
  const enabledStatus = memo.standing.paused ? 'paused' : 'active';
  return {
    automation: id,
    name: schedule.name,
    repo: scope,
    status: memo.standing.deleted ? 'deleted' : isEnabled(memo) ? enabledStatus : 'disabled',
    externalId: schedule.externalId,
    key: deduplicationKey,
    source: owner.kind === 'api' ? undefined : owner.source,
  };
}

export function describeOwner(owner: Owner): string {
  if (owner.kind === 'api') return 'the operator';
  return owner.kind === 'file' ? `the operator (${owner.source})` : `the recipe of the repo "${owner.source}"`;
}

/** An automation belongs to its repo's recipe or to the operator, and neither may overwrite the other's. */
export function ownershipProblem(existing: AutomationMemo, incoming: Definition): Problem | undefined {
  const { owner, id } = existing.definition;
  if (existing.standing.deleted || (owner.kind === 'repo') === (incoming.owner.kind === 'repo')) return undefined;
  const message = `${id} already exists and belongs to ${describeOwner(owner)}. Pick another name.`;
  return { code: 'already_exists', message };
}
