import type { Brakes } from '../../activities/brakes';
import type { Payload } from '../../src/model/record';
import type { Definition } from '../../src/protocol/definition';
import { SECOND } from '../../src/protocol/duration';
import type { Checkout } from '../../src/protocol/host';
import { iso } from '../../src/protocol/names';
import type { Turn } from '../../src/protocol/run';
import { chargeOf, costOf } from '../../src/rules/budget';
import { admissionTime, type Skip } from '../../src/rules/firing';
import { advance, pendingRecords, plannedAgents, type Verdict, verdictOf } from '../../src/rules/stages';
import { causeOf, local, sleepUntil, unless } from '../toolkit';
import { Budget } from './budget';
import { conclude } from './conclude';
import { type Admitted, Execution } from './execution';
import { Host, HostLost, NeverDelivered } from './host';
import type { Queue } from './queue';
import type { RunState } from './state';

/** The run did not start, and tries again, not before `at`. */
export class Retry {
  constructor(readonly at = 0) {}
}

type Outcome = Verdict | Retry;

export const skipped = ({ reason, message }: Skip): Verdict => ({ status: 'skipped', reason, message });

/** One go at taking a slot, checking out, being admitted and running, under one turn. */
export class Attempt {
  private host: Host | undefined;
  private budget: Budget | undefined;

  constructor(
    private readonly run: RunState,
    private readonly queue: Queue,
    private readonly turn: Turn,
    private readonly ticket: number,
  ) {}

  async go(): Promise<Outcome> {
    const { run } = this;
    let outcome = await this.prepare();
    if (run.phase === 'armed') run.phase = 'waiting';
    if (run.phase === 'waiting') outcome = this.reconsider(outcome);
    if (outcome instanceof Retry) {
      Object.assign(run.record, {
        stages: [],
        commit: null,
        host: undefined,
        payload: undefined,
        reservedUsd: undefined,
      });
    } else {
      run.decide(outcome);
    }
    await this.budget?.settle(chargeOf({ ...run.record, costUsd: costOf(run.record.stages) }));
    await this.host?.tell((host) => host.release(run.id, this.ticket));
    return outcome;
  }

  /** Nothing that keeps a run from starting is final before its instant: the hold may lift, the push be mended. */
  private reconsider(outcome: Outcome): Outcome {
    const { run } = this;
    if (run.hasLost(this.turn)) return new Retry();
    return run.isEarly && !(outcome instanceof Retry) ? new Retry(run.startAt) : outcome;
  }

  /** Why the attempt must end here, if it must. Called after every wait. */
  private interruption(): Outcome | undefined {
    if (this.run.hasLost(this.turn)) return new Retry();
    const skip = this.queue.judge(this.turn);
    if (skip) return skipped(skip);
    return this.queue.isCatchingUp ? new Retry() : undefined;
  }

  /** Takes a slot and checks out, and goes on to admission if nothing came between. */
  private async prepare(): Promise<Outcome> {
    const { run, queue, turn } = this;
    const tooLate = queue.judge(turn);
    if (tooLate) return skipped(tooLate);
    const before = await this.checkBrakes(turn.definition);
    if ('status' in before) return before;
    if (queue.isCatchingUp) await queue.pace(turn);

    const host = this.interruption() ?? (await this.takeSlot());
    if (!(host instanceof Host)) return host;
    this.host = run.host = host;
    await sleepUntil(
      admissionTime(run.id, run.startAt),
      () => run.hasLost(turn),
      `Until admission, shortly before ${iso(run.startAt)}`,
    );

    const checkout = this.interruption() ?? (await this.checkOut(host));
    if (checkout && !('commit' in checkout)) return checkout;
    return this.admit(host, checkout);
  }

  /** Judges the holds, usage limits and budget, and runs the stages if they allow it. */
  private async admit(host: Host, checkout: Checkout | undefined): Promise<Outcome> {
    const { run, turn } = this;
    const definition = checkout?.definition ?? turn.definition;

    // Read with the slot in hand: a hold is either seen here, or finds the slot and recalls it.
    const brakes = await this.checkBrakes(definition);
    if ('status' in brakes) return brakes;
    const resetsAt = Math.max(0, ...host.slot.credentials.map((credential) => brakes.quotas[credential] ?? 0));
    if (resetsAt > Date.now()) return this.interruption() ?? this.awaitQuota(resetsAt);

    const { stages } = definition.schedule;
    const facts = { unchanged: checkout?.unchanged ?? [], stageStarts: turn.past.stageStarts };
    const plan = advance(stages, pendingRecords(stages), { ...facts, now: Math.max(run.startAt, Date.now()) });
    const budget = (this.budget = new Budget(run, definition, turn.past, brakes.daily));
    const pending = stages.filter((_, index) => plan.records[index]?.status === 'pending');
    const refusal = plannedAgents(pending).length > 0 ? await budget.reserve() : undefined;
    if (refusal) return skipped({ reason: 'budget', message: refusal });

    const interrupted = this.interruption();
    if (interrupted) return interrupted;
    const payload = this.payload(definition, checkout);
    Object.assign(run.record, { stages: plan.records, host: host.slot.host, payload });
    if (plan.ready.length === 0) {
      if (!run.isEarly) run.markStarted(Date.now());
      return verdictOf(stages, plan.records);
    }

    return this.execute({ run, turn, host, definition, checkout, payload, budget, facts });
  }

  private async execute(admitted: Admitted): Promise<Outcome> {
    const { run, turn, checkout } = admitted;
    run.phase = 'armed';
    const execution = new Execution(admitted, { ticket: this.ticket, notAfter: this.queue.deadline(turn) });
    const verdict = await execution.go();
    if (verdict === 'not_started') return new Retry();
    return checkout && run.record.startedAt ? conclude(admitted, checkout, verdict, execution.treesChecked) : verdict;
  }

  private async checkBrakes({ scope, tenant, schedule }: Definition): Promise<Verdict | Brakes> {
    const brakes = await local.readBrakes({ scope, tenant, url: schedule.repo });
    return brakes.held ? skipped({ reason: 'held', message: brakes.held }) : brakes;
  }

  private async takeSlot(): Promise<Host | Outcome> {
    try {
      const slot = await this.queue.takeSlot(this.turn, this.ticket);
      if (typeof slot === 'object') return new Host(this.run, slot);
      return new Retry(slot === 'busy' ? this.run.startAt : 0);
    } catch (error) {
      return { status: 'failed', reason: 'checkout_failed', message: `No workspace could be made: ${causeOf(error)}` };
    }
  }

  private async checkOut(host: Host): Promise<Checkout | Outcome | undefined> {
    const { run, turn } = this;
    if (!turn.definition.schedule.repo) return undefined;
    const request = {
      runId: run.id,
      definition: turn.definition,
      commit: run.input.rerun?.commit ?? undefined,
      since: (run.input.rerun?.payload ?? turn.past).lastSuccess?.commit ?? undefined,
    };
    let done = false;
    // A slow first clone must not count against the grace.
    const pickUp = sleepUntil(run.startAt, () => done, 'Until due').then(() => {
      if (!done && !this.queue.judge(turn)) this.queue.waitFor('checkout');
    });
    try {
      const answer = await unless(
        () => run.hasLost(turn),
        () => host.call((at) => at.checkOut(request), { summary: 'Check out', deliverWithinMs: 15 * SECOND }),
      );
      if (!answer) return new Retry();
      run.record.commit = answer.commit;
      if ('verdict' in answer) return answer.verdict;
      if (answer.proposals) run.record.pullRequests = answer.proposals.pullRequests;
      return answer;
    } catch (error) {
      if (error instanceof NeverDelivered || error instanceof HostLost) return new Retry();
      return { status: 'failed', reason: 'checkout_failed', message: causeOf(error) };
    } finally {
      done = true;
      await pickUp;
    }
  }

  private awaitQuota(resetsAt: number): Outcome {
    if (this.run.isEarly) return new Retry(Math.min(resetsAt, this.run.startAt));
    if (resetsAt >= this.queue.deadline(this.turn)) {
      const message = `Its agent's usage limit lasts until ${iso(resetsAt)}, past its queueTimeout or the next firing.`;
      return skipped({ reason: 'quota', message });
    }
    this.queue.waitFor('quota');
    return new Retry(resetsAt);
  }

  private payload({ id, schedule }: Definition, checkout: Checkout | undefined): Payload {
    const { rerun, trigger, dueAt } = this.run.input;
    const { past, upcoming } = this.turn;
    const facts = rerun?.payload ?? {
      timestamp: rerun?.timestamp ?? iso(dueAt),
      lastTimestamp: past.lastTimestamp,
      upcoming: upcoming.map(iso),
      timezone: schedule.timezone,
      scheduleId: id,
      externalId: schedule.externalId,
      lastSuccess: past.lastSuccess,
    };
    return { ...facts, runId: this.run.id, trigger, commit: checkout?.commit };
  }
}
