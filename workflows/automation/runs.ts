import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import { getExternalWorkflowHandle, startChild, workflowInfo } from '@temporalio/workflow';
import type { RunRecord } from '../../src/model/record';
import { isFiring } from '../../src/protocol/automation';
import { attributePairs, firingId, iso } from '../../src/protocol/names';
import {
  blankRecord,
  type Dismissal,
  recordInFailure,
  RUN_MESSAGES,
  type RunInput,
  type RunRequest,
  type Turn,
} from '../../src/protocol/run';
import { alertsFrom, streakAfter } from '../../src/rules/alerts';
import { remember } from '../../src/rules/past';
import { raiseAlert, resolveAlert } from '../alert';
import type { run } from '../run';
import { fleet, type Inbox } from '../toolkit';
import type { AutomationState, OpenRun } from './state';

/** An automation's dealings with its runs: who has the turn, and what each leaves behind. */
export class Runs {
  /** The next due instants, as the calendar last gave them. */
  upcoming: number[] = [];

  constructor(
    private readonly state: AutomationState,
    private readonly inbox: Inbox,
  ) {}

  find(id: string | undefined): OpenRun | undefined {
    return this.state.open.find((open) => open.id === id);
  }

  get holder(): OpenRun | undefined {
    return this.find(this.state.holder);
  }

  firing(dueAt: number): OpenRun | undefined {
    return this.find(firingId(this.state.definition.id, dueAt));
  }

  beginFiring(dueAt: number, due: boolean, dismissal?: Dismissal): Promise<void> {
    return this.begin({ id: firingId(this.state.definition.id, dueAt), trigger: 'schedule' }, dueAt, due, dismissal);
  }

  /** Starts a run's workflow, with the turn if that is free. An id that was used before starts nothing. */
  async begin(request: RunRequest, dueAt: number, due: boolean, dismissal?: Dismissal): Promise<void> {
    const { state } = this;
    const { id: automation, scope, schedule, limits } = state.definition;
    const scheduled = request.trigger === 'schedule';
    const successAt = scheduled ? iso(dueAt) : request.rerun?.scheduled ? request.rerun.timestamp : undefined;
    const open: OpenRun = { id: request.id, dueAt, scheduled, due, successAt, dismissed: dismissal !== undefined };
    const turn = dismissal || state.holder ? undefined : this.handTurnTo(open);
    const input: RunInput = { ...request, version: 1, automation, dueAt, turn, dismissal };
    const record = blankRecord(input);
    state.open.push(open);
    try {
      const child = await startChild<typeof run>('run', {
        workflowId: request.id,
        args: [input],
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        parentClosePolicy: 'ABANDON',
        cancellationType: 'ABANDON',
        staticSummary: `${scheduled ? 'Firing' : request.rerun ? 'Rerun' : 'Manual run'} of ${automation}`,
        memo: { record },
        typedSearchAttributes: attributePairs({
          automation,
          repo: scope,
          trigger: request.trigger,
          status: record.status,
          externalId: schedule.externalId,
          dueAt: dueAt + (scheduled ? limits.offsetMs : 0),
        }),
      });
      child.result().then(
        (result) => this.inbox.report(() => this.ended(request.id, result)),
        (error: unknown) => {
          const failed = recordInFailure(error);
          this.inbox.report(() => (failed ? this.ended(request.id, failed) : this.inspect(request.id)));
        },
      );
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      await this.ended(request.id, null);
    }
  }

  private handTurnTo(open: OpenRun): Turn {
    const { state } = this;
    const upcoming = this.upcoming.filter((instant) => instant > open.dueAt).slice(0, 10);
    const yieldAt = isFiring(state) && upcoming[0] ? upcoming[0] + state.definition.limits.offsetMs : undefined;
    state.holder = open.id;
    return { serial: ++state.turnSerial, definition: state.definition, past: state.past, upcoming, yieldAt };
  }

  grant(open: OpenRun): Promise<void> {
    return this.send(open, RUN_MESSAGES.grant, this.handTurnTo(open));
  }

  dismiss(open: OpenRun, dismissal: Dismissal): Promise<void> {
    open.dismissed = true;
    return this.send(open, RUN_MESSAGES.dismiss, dismissal);
  }

  /** Runs begun before a continue-as-new are no longer children, so they are asked to signal their end. */
  async adoptCarried(): Promise<void> {
    for (const open of this.state.open) if (!open.ended) await this.send(open, RUN_MESSAGES.reportBack);
  }

  private async send({ id }: OpenRun, message: string, argument?: unknown): Promise<void> {
    await getExternalWorkflowHandle(id)
      .signal(message, argument)
      .catch(() => this.inspect(id));
  }

  /** Takes the turn back. Gives the holder if it has started, and so keeps it. */
  async recall(awaitEnd: boolean): Promise<OpenRun | undefined> {
    const { state, holder } = this;
    if (!holder) return undefined;
    const { runId, historyLength } = workflowInfo();
    const id = `${runId}-${historyLength}`;
    const answer = await fleet.recallRun(holder.id, { id, serial: state.turnSerial, awaitEnd });
    if (answer.state === 'going') return holder;
    state.holder = undefined;
    if (answer.state === 'ended') await this.ended(holder.id, answer.record);
    return undefined;
  }

  /** Catches up with a run that may have closed without a word, as one that was terminated does. */
  async inspect(id: string): Promise<void> {
    const answer = await fleet.inspectRun(id);
    if (answer.state === 'ended') await this.ended(id, answer.record);
  }

  /** Applies a run's outcome, once however often it is reported. */
  async ended(id: string, record: RunRecord | null): Promise<void> {
    const { state } = this;
    const open = this.find(id);
    if (!open || open.ended) return;
    open.ended = true;
    if (state.holder === id) state.holder = undefined;
    if (!record) return;

    const { status, reason, dueAt, startedAt, finishedAt } = record;
    state.past = remember(state.past, record, state.definition.schedule.stages, open.successAt);
    state.standing.failureStreak = streakAfter(state.standing.failureStreak, record);
    if (startedAt || status === 'failed') state.standing.lastRun = { id, status, reason, dueAt, finishedAt };
    if (status === 'succeeded' && finishedAt) state.standing.succeededAt = Date.parse(finishedAt);
    if (startedAt && finishedAt) state.lastFlight = { id, from: Date.parse(startedAt), to: Date.parse(finishedAt) };

    const { raise, resolve } = alertsFrom(record, state.standing.failureStreak, state.definition.limits.graceMs);
    await this.resolveAlerts(resolve);
    for (const draft of raise) {
      // A credential's alert is shared, so another automation may have resolved it since.
      if (draft.kind !== 'credential' && state.alerts[draft.kind]) continue;
      if (state.alerts[draft.kind] !== draft.id) await this.resolveAlerts([draft.kind]);
      state.alerts[draft.kind] = draft.id;
      await raiseAlert(draft);
    }
  }

  async resolveAlerts(kinds = Object.keys(this.state.alerts) as (keyof AutomationState['alerts'])[]): Promise<void> {
    for (const kind of kinds) {
      const id = this.state.alerts[kind];
      delete this.state.alerts[kind];
      if (id) await resolveAlert(id);
    }
  }
}
