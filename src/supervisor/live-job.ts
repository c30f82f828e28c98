import { statSync } from 'node:fs';
import { isDiskFull } from '../host/files';
import { alarm } from './alarm';
import { claim, markStarted, removeClaim } from './claims';
import { type Enclosure, Refusal } from './enclosure';
import { behindGate, GatedProcess } from './gate';
import { maskText } from './masker';
import type { PipeSupply } from './pipes';
import type { Job, JobExit, JobResult } from './protocol';
import { Recorder } from './recorder';

/** Between asking a job to stop and killing it. */
const GRACE_MS = 5000;
const NOT_STARTED: JobResult = { kind: 'not_started' };

/** One job from its claim to its result: queued, arming, armed, running, over. */
export class LiveJob {
  readonly result: Promise<JobResult>;
  startedAt?: number;
  private phase: 'queued' | 'arming' | 'armed' | 'running' | 'over' = 'queued';
  private finish!: (result: JobResult | Promise<JobResult>) => void;
  private arming?: Promise<void>;
  private claimed = false;
  private recorder?: Recorder;
  private process?: GatedProcess;
  private stoppedFor?: JobExit['stoppedFor'];
  private readonly alarms: (() => void)[] = [];

  constructor(
    readonly job: Job,
    private readonly enclose: (argv: string[]) => Enclosure,
  ) {
    this.result = new Promise((resolve) => (this.finish = resolve));
  }

  get armed(): boolean {
    return this.phase === 'armed';
  }

  get waiting(): boolean {
    return this.phase !== 'running' && this.phase !== 'over';
  }

  /** The last instant at which it may start. */
  get startBy(): number {
    return Math.min(this.job.notAfter ?? Infinity, this.job.deadline ?? Infinity);
  }

  /** Does everything that can be done before the job is due. */
  async arm(pipes: PipeSupply): Promise<void> {
    if (this.phase !== 'queued') return;
    this.phase = 'arming';
    this.arming = this.setUp(pipes);
    try {
      await this.arming;
      if (this.waiting) this.phase = 'armed';
    } catch (error) {
      this.disarm(this.refusal(error));
    }
  }

  /** Runs for every job of a burst in a row, so it does the least it can. `afterRelease` must follow if it says true. */
  release(now: number): boolean {
    try {
      if (now > this.startBy) this.disarm();
      else markStarted(this.job.stateFolder, now);
    } catch (error) {
      this.disarm(this.refusal(error));
    }
    if (!this.armed) return false;
    this.process!.release();
    this.phase = 'running';
    this.startedAt = now;
    return true;
  }

  afterRelease(teardownAt: number): void {
    if (this.phase !== 'running') return;
    const { job, recorder, process } = this;
    const resume = (): void => process!.enclosure.pauseTeardown(false);
    if (teardownAt > Date.now()) this.alarms.push(alarm(teardownAt, resume));
    else resume();
    process!.stdout.on('data', (chunk: Buffer) => recorder!.stdout(chunk));
    process!.stderr.on('data', (chunk: Buffer) => recorder!.stderr(chunk));
    const deadline = Math.min(this.startedAt! + job.timeoutMs, job.deadline ?? Infinity);
    this.alarms.push(alarm(deadline, () => this.stop('timeout')));
    this.finish(
      this.watch(process!, recorder!).catch((error) => {
        console.error(error);
        return { kind: 'lost', startedAt: this.startedAt };
      }),
    );
  }

  /** Ends a job that has not started. From this call on it cannot. */
  disarm(result: JobResult = NOT_STARTED): void {
    if (!this.waiting) return;
    this.phase = 'over';
    const undo = async (): Promise<void> => {
      // A sandbox that is killed while it is being set up can leave a process behind.
      await this.arming?.catch(() => {});
      await this.process?.dispose();
      if (this.claimed) removeClaim(this.job.stateFolder);
      this.recorder?.discard();
    };
    this.finish(
      undo()
        .catch(console.error)
        .then(() => result),
    );
  }

  stop(reason: NonNullable<JobExit['stoppedFor']>): void {
    this.disarm();
    // What is read after the exit can still fill the disk, and then the output is not whole.
    if (reason === 'disk_full' && this.phase === 'over') this.stoppedFor ??= reason;
    if (this.phase !== 'running' || this.stoppedFor) return;
    this.stoppedFor = reason;
    this.process!.enclosure.signal(this.recorder!.stopSignal);
    this.alarms.push(alarm(Date.now() + GRACE_MS, () => this.process!.kill()));
  }

  private async setUp(pipes: PipeSupply): Promise<void> {
    const { job } = this;
    const { flushed } = claim(job.stateFolder);
    this.claimed = true;
    const outcomes = await Promise.allSettled([flushed, this.spawn(pipes)]);
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    if (job.notBefore > Date.now()) this.process!.enclosure.pauseTeardown(true);
    void this.process!.exited.then((code) =>
      this.disarm(this.refusal(new Error(`The process ended with code ${code} before it was due`))),
    );
  }

  private async spawn(pipes: PipeSupply): Promise<void> {
    const { job } = this;
    const texts = [...job.argv, job.cwd, ...Object.entries(job.env).flat()];
    if (texts.some((text) => text.includes('\0'))) throw new Error('A command or a variable holds a NUL character');
    if (!statSync(job.cwd, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${job.cwd} is not a folder`);
    this.recorder = new Recorder(job, (reason) => this.stop(reason));
    this.process = await GatedProcess.spawn(this.enclose(behindGate(job.argv)), job.stdin, pipes);
    await this.process.ready(job.argv[0] ?? '', job.sandbox ? 'sandbox' : 'spawn');
  }

  private async watch(process: GatedProcess, recorder: Recorder): Promise<JobExit> {
    const exitCode = await process.exited;
    const finishedAt = Date.now();
    this.phase = 'over';
    for (const cancel of this.alarms) cancel();
    await process.dispose();
    // The sandbox turns a signal into 128 + n, and an agent can exit with such a code itself.
    const signalled = this.stoppedFor !== undefined && [130, 137, 143].includes(exitCode);
    const recorded = recorder.close(signalled ? null : exitCode);
    return {
      kind: 'exited',
      startedAt: this.startedAt!,
      finishedAt,
      exitCode,
      stoppedFor: this.stoppedFor,
      ...recorded,
    };
  }

  private refusal(error: unknown): JobResult {
    const cause = isDiskFull(error) ? 'disk_full' : error instanceof Refusal ? error.cause : 'spawn';
    return { kind: 'refused', cause, message: maskText((error as Error).message, this.job.secrets) };
  }
}
