import type { Payload, RunRecord } from '../../src/model/record';

/** Due at every whole second that leaves `phase` when divided by `period`. */
export interface Beat {
  period: number;
  phase: number;
}

/** A command takes effect at some moment between these two. */
export interface Call {
  sentAt: number;
  returnedAt: number;
}

export interface Subject {
  id: string;
  tenant: string;
  stages: { name: string; needs?: string[] }[];
  /** Its creation and each edit, in order. The last has no beat, which ends its firing. */
  edits: (Call & { beat?: Beat })[];
}

/** A pause or a hold, from the command that set it to the one that lifted it. */
export interface Stop {
  kind: 'paused' | 'held';
  automations: string[];
  set: Call;
  going: string[];
  lifted: Call;
}

/** One stage's process as the witness saw it. It was certainly alive from `at`, by its own clock, until `until`. */
export interface Start {
  stage: string;
  at: number;
  until: number;
  exitCode: number;
  payload: Pick<Payload, 'runId' | 'scheduleId' | 'trigger' | 'timestamp' | 'lastTimestamp' | 'lastSuccess'>;
}

/** What was asked for, what the stages did, and what Matins says that they did. */
export interface Ledger {
  subjects: Subject[];
  stops: Stop[];
  /** The ids of the manual runs that were accepted. */
  requested: string[];
  starts: Start[];
  records: RunRecord[];
  /** Runs, workspaces and slots that outlasted the wait at the end. */
  leftovers: string[];
  workflowFaults: string[];
}
