import type { AgentReport, AgentWatch } from '../agents/types';

export interface SlotLimits {
  slots: number;
  agentSlots: number;
}

/**
 * A run's place on this host. It is *waiting* until one of its jobs starts, and *started* from then on.
 * A waiting slot can be recalled, evicted by a run that is due sooner, or dropped with the connection that took it.
 */
export interface SlotRequest {
  runId: string;
  /** Differs each time a run asks, so that a job sent under an earlier slot can never start. */
  ticket: number;
  startAt: number;
  /** Also counts against `agentSlots`. */
  agent: boolean;
  scope: string;
  tenant?: string;
}

export interface Slot extends SlotRequest {
  started: boolean;
}

export interface Mount {
  path: string;
  writable?: boolean;
}

export interface SandboxSpec {
  /** Beside the system's folders and the toolchain on the job's PATH. Each appears at its own path. */
  mounts: Mount[];
  /** Never visible, even when inside something mounted, apart from `mounts` that lie within them. */
  hidden: string[];
  /** False cuts the network off altogether. */
  network: boolean;
  /** Ports of the host's loopback that the job reaches at 127.0.0.1. */
  hostPorts: number[];
  /** IPv4 addresses that the job cannot reach, beside the host's own and the link-local ones. */
  blockedAddresses?: string[];
  /** The PATH whose toolchain is mounted, in place of the job's. Give it whenever a recipe can set PATH. */
  toolPath?: string;
}

/** One process, started at most once. */
export interface Job {
  runId: string;
  /** Holds this job's claim and result. Its path is the job's identity. */
  stateFolder: string;
  /** With a ticket the job starts only under that slot. Without one the run has started already. */
  ticket?: number;
  argv: string[];
  cwd: string;
  /** The whole environment. */
  env: Record<string, string>;
  /** Written to the process, then closed. */
  stdin?: string;
  /** Absent means no sandbox. */
  sandbox?: SandboxSpec;
  /** Values that are replaced with `***` in the log, the output and the result. */
  secrets: string[];
  /** Gets stdout and stderr as they come; for an agent, the readable form. */
  logFile: string;
  logLimitBytes: number;
  /** Gets stdout, or an agent's answer, under the same limit. */
  outputFile: string;
  notBefore: number;
  /** A job that could not be started by then, as on a machine that slept, is not started. */
  notAfter?: number;
  /** From this job's own start. */
  timeoutMs: number;
  /** The run's own deadline, when it has started. */
  deadline?: number;
  /** An agent whose run has no agent slot waits for one before it starts, until its deadline. */
  agent?: AgentWatch;
}

export interface JobExit {
  kind: 'exited';
  startedAt: number;
  finishedAt: number;
  /** A death by signal n is 128 + n. */
  exitCode: number;
  /** Why the supervisor ended it, if it did. `agent` is the reader's `shouldStop`. */
  stoppedFor?: 'timeout' | 'cancel' | 'agent' | 'disk_full';
  /** Whether stdout held anything but white space. */
  printed: boolean;
  /** The last 2 KB of the log. */
  tail: string;
  agent?: AgentReport;
}

export type JobResult =
  | JobExit
  /** Provably never ran, and cannot under this ticket: its slot went, `notAfter` passed, or the run was stopped. */
  | { kind: 'not_started' }
  /** Never ran, because it could not be set up. */
  | { kind: 'refused'; cause: 'sandbox' | 'disk_full' | 'spawn'; message: string }
  /** Ran or may have, and its supervisor died. */
  | { kind: 'lost'; startedAt?: number };

export interface Supervisor {
  /** Idempotent. False when the host is full of runs that are due no later than this one. */
  takeSlot(request: SlotRequest, limits: SlotLimits): Promise<boolean>;
  /** Resolves once a run that is due now would get a slot. */
  waitForRoom(agent: boolean, limits: SlotLimits, signal: AbortSignal): Promise<void>;
  /** Frees the slot if it is waiting, so that its jobs end as `not_started`. Says whether it had started. */
  recallSlot(runId: string): Promise<{ started: boolean }>;
  /** Ends whatever the run still has going, waits for that, and frees its slot. */
  releaseSlot(runId: string): Promise<void>;
  listSlots(): Promise<Slot[]>;
  /** Starts the job or attaches to it. Aborting only detaches. `onStart` also fires on attaching to a live job. */
  run(job: Job, options?: { signal?: AbortSignal; onStart?: (startedAt: number) => void }): Promise<JobResult>;
  /** The result of a job that has been claimed, waiting for it if need be; undefined if it never was. */
  attach(
    stateFolder: string,
    options?: { signal?: AbortSignal; onStart?: (startedAt: number) => void },
  ): Promise<JobResult | undefined>;
  /** Stops the run's jobs, gently and then by force. Jobs that are still waiting end as `not_started`. */
  stopRun(runId: string): Promise<void>;
  /** Called when another worker's connection to the supervisor drops. */
  onPeerLost(listener: () => void): void;
  close(): void;
}
