import {
  allHandlersFinished,
  ApplicationFailure,
  CancellationScope,
  condition,
  defineSignal,
  defineUpdate,
  getExternalWorkflowHandle,
  log,
  setHandler,
} from '@temporalio/workflow';
import type { RunRecord } from '../../src/model/record';
import { AUTOMATION_MESSAGES } from '../../src/protocol/automation';
import { DAY, SECOND } from '../../src/protocol/duration';
import { iso } from '../../src/protocol/names';
import {
  briefRecord,
  type Dismissal,
  type RecallAnswer,
  type RecallRequest,
  RUN_MESSAGES,
  type RunInput,
  type Turn,
} from '../../src/protocol/run';
import { CANCELLED } from '../../src/rules/stages';
import { sleepUntil } from '../toolkit';
import { Attempt, Retry, skipped } from './attempt';
import { Queue } from './queue';
import { RunState } from './state';

const grantSignal = defineSignal<[Turn | undefined]>(RUN_MESSAGES.grant);
const dismissSignal = defineSignal<[Dismissal | undefined]>(RUN_MESSAGES.dismiss);
const reportBackSignal = defineSignal(RUN_MESSAGES.reportBack);
const reattachSignal = defineSignal(RUN_MESSAGES.reattach);
const stageStartedSignal = defineSignal<[string, number]>(RUN_MESSAGES.stageStarted);
const recallUpdate = defineUpdate<RecallAnswer, [RecallRequest | undefined]>(RUN_MESSAGES.recall);
const readmitUpdate = defineUpdate<boolean>(RUN_MESSAGES.readmit);

/** Only a run whose automation was terminated by hand is left without word for this long. */
const ORPHANED_AFTER_MS = 30 * DAY;

/** One firing, manual run or rerun. It ends with its record, or with null if it turned out not to be due. */
export async function run(input: RunInput): Promise<RunRecord | null> {
  const state = new RunState(input);
  const owed = { report: false, standDown: undefined as number | undefined };
  const tellAutomation = (message: string, ...args: unknown[]): Promise<void> =>
    getExternalWorkflowHandle(input.automation)
      .signal(message, state.id, ...args)
      .catch(() => undefined);

  CancellationScope.current().cancelRequested.catch(() => (state.cancelled = true));
  setHandler(grantSignal, (turn) => {
    if (turn?.definition?.limits) state.turn = turn;
  });
  setHandler(dismissSignal, (dismissal) => {
    if (dismissal?.as) state.dismissal = dismissal;
  });
  setHandler(reportBackSignal, () => void (owed.report = true));
  setHandler(reattachSignal, () => void (state.reattachments += 1));
  setHandler(stageStartedSignal, (name, at) => {
    if (!Number.isFinite(at) || !state.record.stages.some((stage) => stage.name === name && stage.status === 'running'))
      return;
    state.markStarted(at);
    state.updateStage(name, { startedAt: iso(at) });
    state.publish();
  });
  setHandler(recallUpdate, (request) =>
    CancellationScope.nonCancellable(async () => {
      const answer = await recall(state, request);
      if (answer.state === 'going') owed.standDown = request?.serial;
      return answer;
    }),
  );
  setHandler(readmitUpdate, () => CancellationScope.nonCancellable(() => readmit(state)));

  return CancellationScope.nonCancellable(async () => {
    const queue = new Queue(state);
    for (let ticket = 1; state.phase !== 'decided'; ticket++) {
      if (owed.standDown !== undefined) await tellAutomation(AUTOMATION_MESSAGES.stoodDown, owed.standDown);
      owed.standDown = undefined;
      await takeTurn(state, queue, ticket);
    }
    state.publish();
    const record = state.hidden ? null : state.record;
    if (record) log.info(`Run ${record.status}${record.reason ? ` (${record.reason}). ${record.message}` : ''}`);
    await condition(allHandlersFinished);
    if (owed.report) await tellAutomation(AUTOMATION_MESSAGES.runEnded, record && briefRecord(record));
    if (record?.status === 'failed') throw failureOf(record);
    return record;
  });
}

function failureOf(record: RunRecord): ApplicationFailure {
  const failure = ApplicationFailure.nonRetryable(record.message, record.reason, record);
  // Matins's own stack says nothing about a stage that failed.
  return Object.assign(failure, { stack: '' });
}

async function takeTurn(state: RunState, queue: Queue, ticket: number): Promise<void> {
  const hasWord = (): boolean => state.cancelled || Boolean(state.turn ?? state.dismissal);
  await sleepUntil(Date.now() + ORPHANED_AFTER_MS, hasWord, 'Until its automation gives it the turn');
  const { turn } = state;
  if (!turn || state.hasLost(turn)) return dismiss(state, queue);

  state.startAt = state.input.dueAt + (state.isScheduled ? turn.definition.limits.offsetMs : 0);
  state.hidden = false;
  state.publish();
  const outcome = await new Attempt(state, queue, turn, ticket).go();
  if (!(outcome instanceof Retry)) return;
  // Backs off, so that nothing unforeseen can fill the history by retrying in a loop.
  const backoff = ticket > 20 ? Date.now() + Math.min(ticket - 20, 300) * SECOND : 0;
  await sleepUntil(Math.max(outcome.at, backoff), () => state.hasLost(turn), 'Until it may try again');
}

function dismiss(state: RunState, queue: Queue): void {
  const { dismissal } = state;
  if (dismissal?.as === 'skipped') {
    const { through, count = 1 } = dismissal;
    Object.assign(state.record, { count }, through !== undefined && count > 1 && { through: iso(through) });
    state.decide(skipped(dismissal));
  } else if (dismissal?.as === 'cancelled') {
    state.decide({ ...CANCELLED, message: dismissal.message });
  } else {
    state.decide(state.cancelled || dismissal?.as === 'void' ? CANCELLED : skipped(queue.gaveUp()));
    state.hidden = dismissal?.as === 'void';
  }
}

/** Gives up the turn, unless a stage has started. The answer is `going` whenever one may have. */
async function recall(state: RunState, request: RecallRequest | undefined): Promise<RecallAnswer> {
  const phase = (): RunState['phase'] => state.phase;
  // A retried recall can arrive after a later grant.
  if ((state.turn?.serial ?? Infinity) <= (request?.serial ?? -1)) state.turn = undefined;
  if (phase() === 'armed') await condition(() => phase() !== 'armed', 15 * SECOND);
  if (phase() === 'started' && request?.awaitEnd && !(await hasLiveStage(state))) {
    // Its last stage may have ended in time, with the news still on its way.
    await condition(() => phase() === 'decided', 8 * SECOND);
  }

  if (phase() === 'decided') return { state: 'ended', record: state.hidden ? null : briefRecord(state.record) };
  if (phase() !== 'waiting') return { state: 'going' };
  if (state.isEarly && !state.turn) {
    state.hidden = true;
    state.publish();
  }
  return { state: 'stood_down' };
}

async function readmit(state: RunState): Promise<boolean> {
  // An attempt is tied to its turn's identity, so it backs out, and the next one reads the holds.
  state.turn &&= { ...state.turn };
  if (state.phase === 'armed') await condition(() => state.phase !== 'armed', 5 * SECOND);
  return state.phase !== 'waiting';
}

async function hasLiveStage({ id, host, record }: RunState): Promise<boolean | undefined> {
  const stages = record.stages.filter(({ status }) => status === 'running').map(({ name }) => name);
  return stages.length > 0 ? host?.tell((at) => at.hasLiveStage(id, stages)) : false;
}
