import { condition, workflowInfo } from '@temporalio/workflow';
import type { Payload, StageRecord } from '../../src/model/record';
import { CONTROL_MESSAGES } from '../../src/protocol/control';
import type { Definition, Stage } from '../../src/protocol/definition';
import { formatDuration, HOUR, parseDuration, SECOND } from '../../src/protocol/duration';
import { type Checkout, keyholderOf, type StageRequest, type StageResult } from '../../src/protocol/host';
import { iso } from '../../src/protocol/names';
import type { Turn } from '../../src/protocol/run';
import { knownCost, roundUsd, sumUsd } from '../../src/rules/budget';
import { recordResult } from '../../src/rules/stage-result';
import { advance, CANCELLED, firstFailure, type StageFacts, type Verdict, verdictOf } from '../../src/rules/stages';
import { causeOf } from '../toolkit';
import { type Budget, tellControl } from './budget';
import { type Host, NeverDelivered } from './host';
import type { RunState } from './state';

export interface Admitted {
  run: RunState;
  turn: Turn;
  host: Host;
  definition: Definition;
  checkout: Checkout | undefined;
  payload: Payload;
  budget: Budget;
  facts: Omit<StageFacts, 'now'>;
}

/** How long a usage limit is taken to last when the provider does not say. */
const UNSTATED_QUOTA_MS = HOUR;

/** Runs an admitted run's stages in the order of their needs. */
export class Execution {
  /** For each stage that passed, the tree that it started on. Kept only for a run that publishes. */
  readonly treesChecked = new Map<string, string | undefined>();
  /** The checkout's tree after the last stage that ended. Unknown before the first has. */
  private tree: string | undefined;
  private readonly running = new Map<string, { capUsd: number; tree: string | undefined }>();
  private readonly finished: { stage: Stage; result: StageResult }[] = [];
  /** Set when the slot went, or a first stage could not be set up ahead of its time. */
  private setback: 'not_started' | Verdict | undefined;

  constructor(
    private readonly admitted: Admitted,
    private readonly entry: { ticket: number; notAfter: number },
  ) {}

  async go(): Promise<Verdict | 'not_started'> {
    const { run, host } = this.admitted;
    let recalled = false;
    for (;;) {
      await this.launchReady();
      if (this.running.size === 0) return this.verdict();
      if (run.phase === 'started') run.publish();

      const mustRecall = (): boolean => !recalled && this.isBackingOut;
      const mustStop = (): boolean => run.cancelled && run.phase === 'started';
      await condition(() => this.finished.length > 0 || mustRecall() || mustStop());
      if (mustRecall()) {
        recalled = true;
        const answer = await host.tell((at) => at.recallSlot(run.id));
        if (answer?.started) run.markStarted();
      } else if (this.finished.length === 0) {
        // Asked again and again, since a stage may still be on its way to the host.
        await host.tell((at) => at.stopRun(run.id));
        await condition(() => this.finished.length > 0, 2 * SECOND);
      }
      for (const { stage, result } of this.finished.splice(0)) await this.absorb(stage, result);
    }
  }

  private get isBackingOut(): boolean {
    const { run, turn } = this.admitted;
    return run.phase === 'armed' && (run.hasLost(turn) || this.setback !== undefined);
  }

  private get deadline(): number | undefined {
    const { run, definition } = this.admitted;
    return run.record.startedAt ? Date.parse(run.record.startedAt) + definition.limits.timeoutMs : undefined;
  }

  private get isHalted(): boolean {
    const { record, cancelled } = this.admitted.run;
    const lost = record.stages.some((stage) => stage.reason === 'lost');
    return cancelled || lost || this.isBackingOut || Date.now() >= (this.deadline ?? Infinity);
  }

  private async launchReady(): Promise<void> {
    const { run, definition, facts, budget } = this.admitted;
    const now = Math.max(run.startAt, Date.now());
    const { records, ready } = advance(definition.schedule.stages, run.record.stages, { ...facts, now });
    run.record.stages = records;
    if (this.isHalted) return;

    const agents = ready.filter((stage) => stage.agent);
    if (agents.length > 0) {
      const refusal = await budget.reserve();
      const ending = this.unaffordable(refusal, now);
      if (ending) {
        for (const { name } of agents) run.updateStage(name, ending);
        return this.launchReady();
      }
    }
    const share = this.capLeft() / agents.length;
    for (const stage of ready) {
      if (this.isHalted) return;
      if (!stage.agent) this.launch(stage, 0);
      else if (share > 0) this.launch(stage, share);
    }
  }

  /** How the agents that are ready end, if there will be no money for them. */
  private unaffordable(refusal: string | undefined, now: number): Partial<StageRecord> | undefined {
    if (refusal) return { status: 'skipped', reason: 'budget', message: refusal };
    // Agents that are still going may leave some of their share.
    if (this.capLeft() > 0 || this.running.size > 0) return undefined;
    return {
      status: 'failed',
      reason: 'budget',
      message: "Earlier agents used up the run's budget.",
      finishedAt: iso(now),
    };
  }

  private capLeft(): number {
    const { record } = this.admitted.run;
    const promised = sumUsd([...this.running.values()].map(({ capUsd }) => capUsd));
    return record.reservedUsd === undefined
      ? Infinity
      : roundUsd(record.reservedUsd - knownCost(record.stages) - promised);
  }

  private launch(stage: Stage, capUsd: number): void {
    const { run, host } = this.admitted;
    const request = this.request(stage, capUsd);
    const isFirst = run.phase === 'armed';
    this.running.set(stage.name, { capUsd, tree: this.tree });
    run.updateStage(stage.name, { status: 'running' });
    const summary = isFirst && run.isEarly ? `${stage.name}, held until ${iso(run.startAt)}` : stage.name;
    const deliverWithinMs = isFirst ? Math.max(run.startAt - Date.now(), 0) + 10 * SECOND : undefined;
    void host
      .call((at, again) => at.runStage(request, again), { summary, watching: true, deliverWithinMs })
      .catch((error: unknown): StageResult => {
        return error instanceof NeverDelivered ? { kind: 'not_started' } : { kind: 'lost', message: causeOf(error) };
      })
      .then((result) => this.finished.push({ stage, result }));
  }

  private request(stage: Stage, capUsd: number): StageRequest {
    const { run, definition, checkout, payload } = this.admitted;
    const { publish, stages } = definition.schedule;
    const keyholder = keyholderOf(definition);
    const needs = run.record.stages.filter(({ name }) => stage.agent && stage.needs?.includes(name));
    return {
      runId: run.id,
      ...keyholder,
      needsSandbox: keyholder.repoOwned || stages.some(({ agent }) => agent),
      // Judged by the host, since a branch on it here would break the replay of what came before the reset.
      wasReset: workflowInfo().runId !== workflowInfo().firstExecutionRunId,
      stage,
      payload,
      checkout: checkout && { commit: checkout.commit, mirror: checkout.mirror },
      needs: needs.map(({ name, status, exitCode }) => ({ name, status, exitCode })),
      publish: publish && stage.agent && { paths: publish.paths, notes: checkout?.proposals?.notes },
      capUsd: stage.agent && Number.isFinite(capUsd) ? capUsd : undefined,
      ...(run.phase === 'armed' && this.entry),
      notBefore: run.isScheduled ? run.startAt : 0,
      timeoutMs: Math.min(definition.limits.timeoutMs, stage.timeout ? parseDuration(stage.timeout) : Infinity),
      deadline: this.deadline,
    };
  }

  private async absorb(stage: Stage, result: StageResult): Promise<void> {
    const { run, host, definition, checkout } = this.admitted;
    const startedOn = this.running.get(stage.name)?.tree;
    this.running.delete(stage.name);

    if (result.kind === 'not_started' || (result.kind === 'refused' && run.phase === 'armed' && run.isEarly)) {
      run.updateStage(stage.name, { status: 'pending' });
      if (result.kind === 'refused')
        this.setback = { status: 'failed', reason: result.reason, message: result.message };
      this.setback ??= 'not_started';
      return;
    }
    if (result.kind !== 'refused') run.markStarted(result.startedAt);
    run.updateStage(stage.name, recordResult(stage, result, Date.now()));
    if (result.kind !== 'exited') return;

    const failure = result.agent?.failure;
    if (failure?.reason === 'quota' && result.credential) {
      const resetsAt = failure.resetsAt ?? result.finishedAt + UNSTATED_QUOTA_MS;
      await tellControl(CONTROL_MESSAGES.quota, { credential: result.credential, resetsAt });
    }
    if (definition.schedule.publish && checkout && !firstFailure(run.record.stages) && !run.cancelled) {
      this.treesChecked.set(stage.name, startedOn);
      if (!run.record.stages.some(({ status }) => status === 'pending')) return;
      const { commit, mirror } = checkout;
      this.tree = await host.call((at) => at.snapshot(run.id, { commit, mirror })).catch(() => undefined);
    }
  }

  private verdict(): Verdict | 'not_started' {
    const { run, definition } = this.admitted;
    if (this.isBackingOut) return this.setback ?? 'not_started';
    const unfinished = run.record.stages.filter(({ status }) => status === 'pending');
    for (const { name } of unfinished) {
      run.updateStage(name, run.cancelled ? { status: 'cancelled' } : { status: 'skipped', reason: 'blocked' });
    }
    if (run.record.stages.some(({ status }) => status === 'cancelled')) return CANCELLED;
    if (unfinished.length === 0 || firstFailure(run.record.stages)) {
      return verdictOf(definition.schedule.stages, run.record.stages);
    }
    const limit = formatDuration(definition.limits.timeoutMs);
    return {
      status: 'failed',
      reason: 'timeout',
      message: `Its ${limit} ran out before stage "${unfinished[0]?.name}".`,
    };
  }
}
