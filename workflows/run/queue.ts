import { proxyActivities } from '@temporalio/workflow';
import type { CatchUpActivities, SlotActivities } from '../../activities';
import { formatDuration, MINUTE, SECOND } from '../../src/protocol/duration';
import { agentChoices, type GrantedSlot, granteeOf } from '../../src/protocol/host';
import { QUEUES } from '../../src/protocol/names';
import type { Turn } from '../../src/protocol/run';
import { CATCH_UP_AFTER_MS, misfire, type Skip, SUPERSEDED } from '../../src/rules/firing';
import { plannedAgents } from '../../src/rules/stages';
import { timeoutOf, unless } from '../toolkit';
import type { RunState } from './state';

const WAITS = {
  slot: { reason: 'queue_timeout', what: 'a free slot' },
  catchUp: { reason: 'queue_timeout', what: 'its place among the firings that are catching up' },
  checkout: { reason: 'queue_timeout', what: 'its checkout' },
  quota: { reason: 'quota', what: "its agent's usage limit to reset" },
} as const;

/** A run's time between its instant and its admission: the grace, the pace of catching up, and the wait for a slot. */
export class Queue {
  private pickedUpAt: number | undefined;
  private mustPace = false;
  private waitingFor: keyof typeof WAITS = 'slot';
  private lostRace = false;

  constructor(private readonly run: RunState) {}

  /** The last moment at which a first stage may start. */
  deadline({ definition: { limits }, yieldAt }: Turn): number {
    const own =
      this.pickedUpAt === undefined
        ? this.run.startAt + Math.max(limits.graceMs, SECOND)
        : this.pickedUpAt + Math.max(limits.queueTimeoutMs, SECOND);
    return this.run.isScheduled ? Math.min(own, yieldAt ?? Infinity) : own;
  }

  /** Why the run may no longer start, if so. The grace is judged once, by the first call at or after the instant. */
  judge(turn: Turn): Skip | undefined {
    const { run } = this;
    const now = Date.now();
    if (run.isEarly) return undefined;
    if (this.pickedUpAt === undefined && run.isScheduled) {
      const missed = misfire(
        { startAt: run.startAt, graceMs: turn.definition.limits.graceMs, yieldAt: turn.yieldAt },
        now,
      );
      if (missed) return missed;
      this.mustPace = now - run.startAt > CATCH_UP_AFTER_MS;
    }
    this.pickedUpAt ??= now;
    return now >= this.deadline(turn) ? this.gaveUp() : undefined;
  }

  gaveUp(): Skip {
    if (this.pickedUpAt === undefined && this.run.isScheduled) return SUPERSEDED;
    const { reason, what } = WAITS[this.waitingFor];
    const waited = formatDuration(Date.now() - (this.pickedUpAt ?? this.run.startAt));
    return { reason, message: `It waited ${waited} for ${what}, until its queueTimeout or the next firing.` };
  }

  waitFor(what: keyof typeof WAITS): void {
    this.waitingFor = what;
    if (this.run.isEarly) return;
    Object.assign(this.run.record, { status: 'queued', message: `Waiting for ${WAITS[what].what}.` });
    this.run.publish();
  }

  get isCatchingUp(): boolean {
    return this.mustPace;
  }

  /** Passes through the rate-limited queue, once. */
  async pace(turn: Turn): Promise<void> {
    this.waitFor('catchUp');
    const lateMs = Date.now() - this.run.startAt;
    const { passCatchUp } = proxyActivities<CatchUpActivities>({
      ...this.waitOptions(turn),
      taskQueue: QUEUES.catchUp,
      priority: { priorityKey: 5 - [2, 10, 30, 60].filter((minutes) => lateMs > minutes * MINUTE).length },
    });
    if (await this.wait(turn, passCatchUp)) this.mustPace = false;
  }

  /** `busy` when a worker answered but had no room after all; undefined when the wait was cut short. */
  async takeSlot(turn: Turn, ticket: number): Promise<GrantedSlot | 'busy' | undefined> {
    const { run } = this;
    const { tenant, schedule } = turn.definition;
    const agents = agentChoices(plannedAgents(schedule.stages));
    const { takeSlot } = proxyActivities<SlotActivities>({
      ...this.waitOptions(turn),
      taskQueue: agents.length > 0 ? QUEUES.agentSlots : QUEUES.shellSlots,
      summary: 'Take a slot',
      // A run that reached the front and lost the slot to another goes back to the front.
      ...(this.lostRace && { priority: { priorityKey: 1 } }),
    });
    this.waitFor('slot');
    const startAt = run.isScheduled ? run.startAt : 0;
    const request = { runId: run.id, ticket, startAt, ...granteeOf(turn.definition), tenant, agents };
    const slot = await this.wait(turn, () => takeSlot(request));
    this.lostRace = slot === 'busy' && !run.isEarly;
    return slot;
  }

  private waitOptions(turn: Turn): Parameters<typeof proxyActivities>[0] {
    // An early run stops waiting at its instant, so that it is picked up in time however long the queue is.
    const until = this.run.isEarly ? this.run.startAt : this.deadline(turn);
    return {
      scheduleToStartTimeout: Math.max(until - Date.now(), SECOND),
      startToCloseTimeout: '10s',
      cancellationType: 'WAIT_CANCELLATION_COMPLETED',
      retry: { maximumAttempts: 1 },
    };
  }

  private async wait<T>(turn: Turn, activity: () => Promise<T>): Promise<T | undefined> {
    try {
      return await unless(() => this.run.hasLost(turn), activity);
    } catch (error) {
      if (timeoutOf(error)) return undefined;
      throw error;
    }
  }
}
