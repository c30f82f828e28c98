import type { FailureReason, Payload, StageRecord } from '../model/record';
import type { JobExit } from '../supervisor/protocol';
import type { Definition, Owner, PublishOptions, Stage } from './definition';
import type { Proposals } from './publish';

/** Thrown by an activity whose worker is stopping. The next worker on the host takes over. */
export const DETACHED = 'Detached';

/** Whose secrets apply. A repo's recipe gets only what was granted to that repo by name. */
export interface Grantee {
  scope: string;
  repoOwned: boolean;
}

export type AgentChoice = Pick<Stage, 'agent' | 'model'>;

/** All that decides which secrets can turn up in a run. */
export interface Keyholder extends Grantee {
  agents?: AgentChoice[];
}

export const granteeOf = ({ scope, owner }: { scope: string; owner: Pick<Owner, 'kind'> }): Grantee => ({
  scope,
  repoOwned: owner.kind === 'repo',
});

export const agentChoices = (stages: Stage[]): AgentChoice[] =>
  stages.filter(({ agent }) => agent).map(({ agent, model }) => ({ agent, model }));

export const keyholderOf = (definition: Definition): Keyholder => ({
  ...granteeOf(definition),
  agents: agentChoices(definition.schedule.stages),
});

export interface GrantedSlot {
  host: string;
  hostTimeoutMs: number;
  /** Labels of the credentials that the run's agents would use on this host. */
  credentials: string[];
}

export interface Source {
  url: string;
  commit: string;
  branch: string;
  mirror: string;
}

export interface Checkout extends Source {
  /** For a repo's own automation, what its recipe says at this commit. */
  definition?: Definition;
  unchanged: string[];
  proposals?: Proposals;
}

export interface StageRequest extends Keyholder {
  runId: string;
  stage: Stage;
  payload: Payload;
  checkout?: Pick<Source, 'commit' | 'mirror'>;
  needs: Pick<StageRecord, 'name' | 'status' | 'exitCode'>[];
  publish?: Pick<PublishOptions, 'paths'> & { notes?: string };
  capUsd?: number;
  /** False for the operator's own shell-only automations, which run even where no sandbox can start. */
  needsSandbox: boolean;
  /** Its workflow was reset in Temporal, so the stage may have run before, under a claim that is gone. */
  wasReset: boolean;
  ticket?: number;
  notBefore: number;
  notAfter?: number;
  timeoutMs: number;
  deadline?: number;
}

export type StageExit = JobExit & { credential?: string };

export type StageResult =
  | StageExit
  | { kind: 'not_started' }
  | { kind: 'refused'; reason: FailureReason; message: string }
  | { kind: 'lost'; startedAt?: number; message: string };

export interface LogRequest {
  runId: string;
  stages: string[];
  /** Bytes already read of each stage's log. */
  offsets: [stage: string, offset: number][];
  /** For a stage with no offset yet: start this far from the end. */
  tailBytes?: number;
  maxBytes: number;
}

export interface LogChunk {
  stage: string;
  text: string;
  /** Where the next read starts. */
  offset: number;
}
