import { workflowInfo } from '@temporalio/workflow';
import type { RunRecord, StageRecord } from '../../src/model/record';
import { iso } from '../../src/protocol/names';
import { blankRecord, briefRecord, type Dismissal, type RunInput, type Turn, VOID } from '../../src/protocol/run';
import { costOf } from '../../src/rules/budget';
import type { Verdict } from '../../src/rules/stages';
import { show } from '../toolkit';
import type { Host } from './host';

/**
 * `waiting`: no stage can start. `armed`: its first stages are on their way to a host and may start at any moment.
 * `started`: one has. `decided`: the outcome is known, and only tidying up is left.
 */
type Phase = 'waiting' | 'armed' | 'started' | 'decided';

export class RunState {
  phase: Phase = 'waiting';
  turn: Turn | undefined;
  dismissal: Dismissal | undefined;
  cancelled = false;
  /** Counts `reattach` signals. */
  reattachments = 0;
  /** Recalled ahead of its instant, so it may never be due. */
  hidden = false;
  /** When it may start: the due instant plus the automation's offset. */
  startAt: number;
  host: Pick<Host, 'tell'> | undefined;
  readonly record: RunRecord;

  constructor(readonly input: RunInput) {
    this.turn = input.turn;
    this.dismissal = input.dismissal;
    this.startAt = input.dueAt;
    this.record = blankRecord(input);
  }

  get id(): string {
    return workflowInfo().workflowId;
  }

  get isScheduled(): boolean {
    return this.input.trigger === 'schedule';
  }

  get isEarly(): boolean {
    return this.isScheduled && Date.now() < this.startAt;
  }

  /** Whether a run that has not started must let go of what it prepared under `turn`. */
  hasLost(turn: Turn): boolean {
    return this.turn !== turn || this.cancelled || this.dismissal !== undefined;
  }

  updateStage(name: string, change: Partial<StageRecord>): void {
    this.record.stages = this.record.stages.map((stage) => (stage.name === name ? { ...stage, ...change } : stage));
  }

  markStarted(at?: number): void {
    if (this.phase === 'decided') return;
    this.phase = 'started';
    this.hidden = false;
    Object.assign(this.record, { status: 'running', message: null });
    if (at === undefined || (this.record.startedAt && Date.parse(this.record.startedAt) <= at)) return;
    this.record.startedAt = iso(at);
    if (this.isScheduled) this.record.latenessMs = at - this.startAt;
  }

  decide(verdict: Verdict, finishedAt?: number): void {
    if (this.phase === 'decided') return;
    this.phase = 'decided';
    this.hidden = false;
    const { stages } = this.record;
    // The stages' own clock, so that a run that ended while no worker was alive keeps its true end.
    const lastExit = Math.max(0, ...stages.map((stage) => Date.parse(stage.finishedAt ?? '') || 0));
    Object.assign(this.record, verdict, {
      finishedAt: iso(finishedAt ?? (lastExit || Date.now())),
      costUsd: costOf(stages),
    });
  }

  /** Makes the record as it stands visible to readers. */
  publish(): void {
    show({ record: briefRecord(this.record) }, { status: this.hidden ? VOID : this.record.status });
  }
}
