import type { ChildProcess } from 'node:child_process';

/** What holds a job's processes together: the sandbox, or else a process group. */
export interface Enclosure {
  argv: string[];
  env: Record<string, string>;
  cwd: string;
  /** Descriptors from 4 on. */
  stdio: ('pipe' | 'ipc' | 'ignore')[];
  spawned(child: ChildProcess): void;
  /** Called once the gate's shell is waiting. */
  complete(): Promise<void>;
  /** While paused, a job that ends is not torn down, which leaves the processor to the jobs that are starting. */
  pauseTeardown(paused: boolean): void;
  signal(signal: NodeJS.Signals): void;
  /** Ends whatever is left, once the first process has exited. */
  clear(): Promise<void>;
}

/** Why a job could not be set up. */
export class Refusal extends Error {
  constructor(
    override readonly cause: 'sandbox' | 'spawn',
    message: string,
  ) {
    super(message);
  }
}
