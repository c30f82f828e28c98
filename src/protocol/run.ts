import type { LastSuccess, Payload, RunRecord, SkipReason, StageRecord, Trigger } from '../model/record';
import type { Definition } from './definition';
import { iso } from './names';

/** What an automation remembers of its earlier runs. */
export interface Past {
  lastTimestamp?: string;
  lastSuccess?: LastSuccess;
  /** When each stage with a cooldown last started. */
  stageStarts: [stage: string, startedAt: number][];
  spend?: { month: string; usd: number };
}

/**
 * The right to start. An automation gives it to one run at a time and takes it back on a pause or an edit,
 * so a run that holds it needs to ask nothing more about overlap, pause or the definition.
 */
export interface Turn {
  serial: number;
  definition: Definition;
  past: Past;
  upcoming: number[];
  /** When the next firing starts, if one will. */
  yieldAt?: number;
}

export type Dismissal =
  | { as: 'skipped'; reason: SkipReason; message: string; through?: number; count?: number }
  | { as: 'cancelled'; message: string }
  /** The next firing needs the turn; the run knows best what it was waiting for. */
  | { as: 'yielded' }
  /** Begun ahead of an instant that is no longer due. It leaves no record. */
  | { as: 'void' };

export interface RunRequest {
  id: string;
  trigger: Trigger;
  /** Check what would be published, and push nothing. */
  rehearsal?: boolean;
  rerun?: { of: string; scheduled: boolean; timestamp: string; commit: string | null; payload?: Payload };
}

export interface RunInput extends RunRequest {
  version: 1;
  automation: string;
  dueAt: number;
  turn?: Turn;
  dismissal?: Dismissal;
}

export interface RecallRequest {
  /** The same on every try, so that a retry joins the wait that the first began. */
  id: string;
  serial: number;
  /** Gives a run that is about to end a moment to do so. */
  awaitEnd: boolean;
}

export type RecallAnswer = { state: 'stood_down' | 'going' } | { state: 'ended'; record: RunRecord | null };

export const RUN_MESSAGES = {
  grant: 'grant',
  dismiss: 'dismiss',
  recall: 'recall',
  /** A hold was set. Answers whether a stage may have started; if none has, the run is admitted anew or not at all. */
  readmit: 'readmit',
  /** The automation continued as new, so it will not see this run's result unless it is signalled. */
  reportBack: 'reportBack',
  stageStarted: 'stageStarted',
  /** A worker on the run's host has started or died, so whatever was attached to a stage may be gone. */
  reattach: 'reattach',
} as const;

export const RUN_STATUSES = ['scheduled', 'queued', 'running', 'succeeded', 'failed', 'skipped', 'cancelled'] as const;
export const TRIGGERS = ['schedule', 'manual', 'rerun'] as const;

/** The status attribute of a run that should not be listed. */
export const VOID = 'void';

export const isOpen = ({ status }: Pick<RunRecord, 'status'>): boolean =>
  status === 'scheduled' || status === 'queued' || status === 'running';

/** Of a run or a stage. Null unless it has both started and ended. */
export const durationOf = ({ startedAt, finishedAt }: RunRecord | StageRecord): number | null =>
  startedAt && finishedAt ? Date.parse(finishedAt) - Date.parse(startedAt) : null;

export function blankRecord({ id, automation, trigger, dueAt, rerun }: RunInput): RunRecord {
  return {
    id,
    automation,
    trigger,
    status: trigger === 'schedule' ? 'scheduled' : 'queued',
    reason: null,
    message: null,
    dueAt: iso(dueAt),
    startedAt: null,
    finishedAt: null,
    latenessMs: null,
    commit: null,
    costUsd: null,
    stages: [],
    publish: null,
    ...(rerun && { rerunOf: rerun.of }),
  };
}

/** A failed run fails its workflow, so that Temporal's tools show it as such. The record is the failure's detail. */
export function recordInFailure(error: unknown): RunRecord | undefined {
  const { cause } = error as { cause?: { details?: (RunRecord | undefined)[] } };
  const record = cause?.details?.[0];
  return record?.status === 'failed' ? record : undefined;
}

const LISTED_ANSWER_LENGTH = 300;

/** The part of a record that lists carry. The whole is the workflow's result. */
export function briefRecord({ payload: _payload, ...record }: RunRecord): RunRecord {
  const stages = record.stages.map(({ tail: _tail, ...stage }) =>
    stage.answer && stage.answer.length > LISTED_ANSWER_LENGTH
      ? { ...stage, answer: `${Array.from(stage.answer).slice(0, LISTED_ANSWER_LENGTH).join('')}…` }
      : stage,
  );
  return { ...record, stages };
}
