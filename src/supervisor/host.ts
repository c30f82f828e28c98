import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDiskFull } from '../host/files';
import { Sandboxes } from '../sandbox/sandbox';
import type { SandboxTools } from '../sandbox/tools';
import { alarm } from './alarm';
import { readStoredJob, removeClaim, saveResult } from './claims';
import type { Enclosure } from './enclosure';
import { Ledger } from './ledger';
import { LiveJob } from './live-job';
import { PipeSupply } from './pipes';
import type { Job, JobResult, Slot, SlotLimits, SlotRequest } from './protocol';
import { SlotTable } from './slots';
import { Starter } from './starter';
import { withoutSandbox } from './unsandboxed';

/** One call that a worker is waiting on. */
export interface Caller {
  /** Stands for the worker's connection. */
  worker: object;
  onStart(startedAt: number): void;
}

interface Entry {
  live: LiveJob;
  /** Settles once the result is stored. */
  done: Promise<JobResult>;
  callers: Set<Caller>;
}

/** The slots and jobs of one host. */
export class Host {
  /** The latest that a worker has named. */
  limits?: SlotLimits;
  private readonly slots = new SlotTable();
  private readonly holders = new Map<string, object>();
  private readonly stoppedRuns = new Set<string>();
  private readonly entries = new Map<string, Entry>();
  private readonly runs = new Map<string, Set<Entry>>();
  private readonly unsaved = new Map<string, JobResult>();
  private readonly waitingForAgent = new Map<LiveJob, () => void>();
  private readonly waitingForRoom = new Set<{ agent: boolean; limits: SlotLimits; wake: () => void }>();
  private readonly sandboxes: Sandboxes;
  private readonly ledger: Ledger;
  private readonly starter: Starter;
  private reviewing = false;

  constructor(folder: string) {
    this.sandboxes = new Sandboxes(folder);
    this.ledger = new Ledger(folder);
    this.starter = new Starter(new PipeSupply(folder), {
      mayStart: (live) => !live.job.agent || this.seatAgent(live),
      started: ({ job, startedAt }) => {
        this.slots.markStarted(job.runId);
        for (const caller of this.entries.get(job.stateFolder)?.callers ?? []) caller.onStart(startedAt!);
      },
    });
  }

  get hasJobs(): boolean {
    return this.entries.size > 0;
  }

  /** Whether it knows something that is not on disk. */
  get hasMemories(): boolean {
    return this.holders.size > 0 || this.unsaved.size > 0;
  }

  listSlots(): Slot[] {
    return this.slots.list();
  }

  takeSlot(request: SlotRequest, limits: SlotLimits, worker: object): boolean {
    this.limits = limits;
    const before = this.slots.get(request.runId)?.ticket;
    const { granted, evicted } = this.slots.take(request, limits, Date.now());
    if (before !== undefined && before !== request.ticket) this.slotGone(request.runId);
    for (const runId of evicted) this.slotGone(runId);
    if (granted) this.holders.set(request.runId, worker);
    return granted;
  }

  waitForRoom(agent: boolean, limits: SlotLimits, signal: AbortSignal): Promise<void> {
    return new Promise((wake) => {
      const waiter = { agent, limits, wake };
      this.waitingForRoom.add(waiter);
      signal.addEventListener('abort', () => this.waitingForRoom.delete(waiter));
      this.review();
    });
  }

  async recallSlot(runId: string): Promise<{ started: boolean }> {
    const running = this.entriesOf(runId).some(({ live }) => live.startedAt !== undefined);
    if (running || this.slots.get(runId)?.started) return { started: true };
    const started = this.ledger.mayHaveStarted(runId);
    if (!started) this.ledger.forget(runId);
    await Promise.all(this.freeSlot(runId).map((entry) => entry.done));
    return { started };
  }

  async stopRun(runId: string): Promise<void> {
    if (this.slots.get(runId)) this.stoppedRuns.add(runId);
    const entries = this.entriesOf(runId);
    for (const { live } of entries) live.stop('cancel');
    await Promise.all(entries.map((entry) => entry.done));
  }

  async releaseSlot(runId: string): Promise<void> {
    await this.stopRun(runId);
    this.freeSlot(runId);
    this.ledger.forget(runId);
  }

  async run(sent: Job, tools: SandboxTools | undefined, caller: Caller): Promise<JobResult> {
    const job = { ...sent, stateFolder: resolve(sent.stateFolder) };
    const { runId, stateFolder, ticket, sandbox } = job;
    if (!this.entries.has(stateFolder)) {
      const stored = this.readStored(stateFolder);
      if (stored.state === 'ended') return stored.result;
      if (stored.state === 'held') return sleep(200).then(() => this.run(job, tools, caller));
      if (stored.state === 'abandoned') removeClaim(stateFolder);
      if (ticket !== undefined && (this.slots.get(runId)?.ticket !== ticket || this.stoppedRuns.has(runId))) {
        return { kind: 'not_started' };
      }
      const enclose = (argv: string[]): Enclosure => {
        if (ticket !== undefined) this.ledger.add(runId, stateFolder);
        return sandbox ? this.sandboxes.enclose(argv, { ...job, sandbox }, tools) : withoutSandbox(argv, job);
      };
      this.admit(new LiveJob(job, enclose));
    }
    const entry = this.entries.get(stateFolder)!;
    const disarmedEarlier = !entry.live.waiting && entry.live.startedAt === undefined;
    const result = await this.follow(entry, caller);
    // That was the end of an earlier sending, perhaps under another ticket, and says nothing of this one.
    return disarmedEarlier ? this.run(job, tools, caller) : result;
  }

  async attach(stateFolder: string, caller: Caller): Promise<JobResult | undefined> {
    const entry = this.entries.get(resolve(stateFolder));
    if (entry) return this.follow(entry, caller);
    const stored = this.readStored(resolve(stateFolder));
    if (stored.state === 'held') return sleep(200).then(() => this.attach(stateFolder, caller));
    if (stored.state === 'abandoned') return { kind: 'not_started' };
    return stored.state === 'ended' ? stored.result : undefined;
  }

  /** Nothing may start with no worker to see it. */
  workerGone(worker: object): void {
    for (const [runId, holder] of this.holders) {
      if (holder === worker && !this.slots.get(runId)?.started) this.freeSlot(runId);
    }
    for (const { live, callers } of this.entries.values()) {
      for (const caller of callers) if (caller.worker === worker) callers.delete(caller);
      const underWaitingSlot = live.job.ticket !== undefined && this.slots.get(live.job.runId)?.started === false;
      if (callers.size === 0 && !underWaitingSlot) live.disarm();
    }
  }

  /** Tries again to store the results that met a full disk. */
  async saveUnsaved(): Promise<void> {
    const results = [...this.unsaved];
    for (const [stateFolder, result] of results) await this.save(stateFolder, result);
  }

  private readStored(stateFolder: string): ReturnType<typeof readStoredJob> {
    const result = this.unsaved.get(stateFolder);
    return result ? { state: 'ended', result } : readStoredJob(stateFolder);
  }

  private async save(stateFolder: string, result: JobResult): Promise<void> {
    try {
      await saveResult(stateFolder, result);
    } catch (error) {
      if (isDiskFull(error)) return void this.unsaved.set(stateFolder, result);
      console.error(error);
    }
    this.unsaved.delete(stateFolder);
  }

  private follow({ live, callers, done }: Entry, caller: Caller): Promise<JobResult> {
    callers.add(caller);
    if (live.startedAt !== undefined) caller.onStart(live.startedAt);
    return done;
  }

  private admit(live: LiveJob): void {
    const { runId, stateFolder } = live.job;
    const run = this.runs.get(runId) ?? new Set();
    const done = live.result.then(async (result) => {
      if (result.kind === 'exited') await this.save(stateFolder, result);
      this.entries.delete(stateFolder);
      run.delete(entry);
      if (run.size === 0) this.runs.delete(runId);
      this.starter.forget(live);
      if (![...run].some((other) => other.live.job.agent && other.live.startedAt)) this.slots.returnAgent(runId);
      this.review();
      return result;
    });
    const entry: Entry = { live, done, callers: new Set() };
    this.entries.set(stateFolder, entry);
    this.runs.set(runId, run.add(entry));
    this.starter.add(live);
  }

  private entriesOf(runId: string): Entry[] {
    return [...(this.runs.get(runId) ?? [])];
  }

  private freeSlot(runId: string): Entry[] {
    this.slots.free(runId);
    return this.slotGone(runId);
  }

  /** Disarms the jobs that were sent under the run's slot, and returns them. */
  private slotGone(runId: string): Entry[] {
    this.holders.delete(runId);
    this.stoppedRuns.delete(runId);
    const entries = this.entriesOf(runId).filter(({ live }) => live.waiting && live.job.ticket !== undefined);
    for (const { live } of entries) live.disarm();
    this.review();
    return entries;
  }

  private seatAgent(live: LiveJob): boolean {
    const agentSlots = this.limits?.agentSlots ?? Infinity;
    const { granted, evicted } = this.slots.borrowAgent(live.job.runId, agentSlots, Date.now());
    for (const runId of evicted) this.slotGone(runId);
    if (!granted && !this.waitingForAgent.has(live)) {
      this.waitingForAgent.set(
        live,
        alarm(live.startBy, () => live.disarm()),
      );
    }
    return granted;
  }

  /** Wakes whoever waits for room, once for all that changed in this turn. */
  private review(): void {
    if (this.reviewing) return;
    this.reviewing = true;
    queueMicrotask(() => {
      this.reviewing = false;
      for (const [live, cancelAlarm] of this.waitingForAgent) {
        this.starter.schedule(live);
        if (live.waiting) continue;
        cancelAlarm();
        this.waitingForAgent.delete(live);
      }
      for (const waiter of this.waitingForRoom) {
        if (!this.slots.hasRoom(waiter.agent, waiter.limits, Date.now())) continue;
        this.waitingForRoom.delete(waiter);
        waiter.wake();
      }
    });
  }
}
