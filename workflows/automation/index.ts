import { CancellationScope, defineSignal, defineUpdate, setCurrentDetails, setHandler } from '@temporalio/workflow';
import type { RunRecord } from '../../src/model/record';
import {
  AUTOMATION_MESSAGES as MESSAGES,
  automationAttributes,
  type AutomationMemo,
  type ChangeAnswer,
  isEnabled,
  isFiring,
} from '../../src/protocol/automation';
import type { Definition } from '../../src/protocol/definition';
import { iso } from '../../src/protocol/names';
import type { RunRequest } from '../../src/protocol/run';
import { continueWith, historyIsLong, Inbox, refuse, show, sleepUntil } from '../toolkit';
import { Clock } from './clock';
import { Commands } from './commands';
import { Runs } from './runs';
import { type AutomationState, initialState } from './state';

const STANDING_CHANGES = {
  [MESSAGES.pause]: { paused: true },
  [MESSAGES.resume]: { paused: false },
  [MESSAGES.retire]: { retired: true },
  [MESSAGES.delete]: { deleted: true },
};

/** One automation: it sleeps until its next firing is near, begins the run, and keeps what runs leave behind. */
export async function automation(input: AutomationMemo | AutomationState): Promise<void> {
  const state = initialState(input);
  const inbox = new Inbox();
  const runs = new Runs(state, inbox);
  const clock = new Clock(state, runs);
  const commands = new Commands(state, runs, clock);
  let renew = false;
  let commanded = false;
  let mustContinue = false;

  const publish = (): void => {
    const { definition, standing } = state;
    const next = clock.nextUnbegun;
    const dueAt = next === undefined ? undefined : next + definition.limits.offsetMs;
    show({ definition, standing }, { ...automationAttributes(state), dueAt });
  };
  const command =
    <T>(work: () => Promise<T>, pausing = false) =>
    async (): Promise<T> => {
      commanded = true;
      await clock.settle(pausing);
      const answer = await work();
      // Written before the caller hears back, so that its next read sees the change.
      publish();
      return answer;
    };

  for (const [name, change] of Object.entries(STANDING_CHANGES)) {
    const work = command(() => commands.change(change), name === MESSAGES.pause);
    setHandler(defineUpdate<ChangeAnswer>(name), () => inbox.ask(work));
    if ('paused' in change) setHandler(defineSignal(name), () => inbox.tell(work));
  }
  setHandler(defineUpdate<ChangeAnswer, [Definition]>(MESSAGES.put), (definition) =>
    inbox.ask(command(() => commands.put(definition))),
  );
  setHandler(
    defineUpdate<string, [RunRequest | undefined]>(MESSAGES.run),
    (request) => inbox.ask(command(() => commands.run(request ?? undefined))),
    { validator: (request) => checkRunRequest(request, state.definition.id) },
  );
  setHandler(defineSignal(MESSAGES.run), () => inbox.tell(command(() => commands.runBySignal())));
  setHandler(defineSignal(MESSAGES.renew), () => inbox.tell(() => (renew = true)));
  setHandler(defineSignal<[string, RunRecord | null]>(MESSAGES.runEnded), (id, record) => {
    if (!runs.find(id)) return;
    const isWhole = record === null || (record?.id === id && Array.isArray(record.stages));
    inbox.tell(() => (isWhole ? runs.ended(id, record) : runs.inspect(id)));
  });
  setHandler(defineSignal<[string, number]>(MESSAGES.stoodDown), (id, serial) =>
    inbox.tell(() => {
      if (state.holder === id && state.turnSerial === serial) state.holder = undefined;
    }),
  );
  // Cancelling the workflow in Temporal's own tools deletes the automation.
  CancellationScope.current().cancelRequested.catch(() =>
    inbox.report(command(() => commands.change({ deleted: true }))),
  );

  await CancellationScope.nonCancellable(async () => {
    await runs.adoptCarried();
    for (;;) {
      // A round can begin several runs, so taking one report a round would leave commands ever further behind.
      for (commanded = false; !commanded && !inbox.isEmpty;) await inbox.takeOne();
      // One that is behind has new messages at the end of every round, and none only here.
      if (mustContinue && (await inbox.drained())) await continueWith(state);
      await clock.settle();
      await clock.arrange();
      publish();
      setCurrentDetails(details(state, runs.upcoming));

      // A deleted automation stays until its runs are over, so that one made again cannot overlap them.
      if (state.standing.deleted && state.open.length === 0 && (await inbox.drained())) return;
      mustContinue = renew || historyIsLong();
      if (mustContinue && (await inbox.drained())) await continueWith(state);
      const [next] = runs.upcoming;
      await sleepUntil(
        clock.wakeTime(),
        () => !inbox.isEmpty,
        next && isFiring(state) ? `Next due ${iso(next)}` : 'Until it is told otherwise',
      );
    }
  });
}

function checkRunRequest(request: RunRequest | undefined, automationId: string): void {
  if (request === undefined || request === null) return;
  const { id, trigger, rerun } = request;
  const named = typeof id === 'string' && id.length < 300 && id.startsWith(`${automationId}@${trigger}-`);
  const whole = trigger === 'manual' ? !rerun : trigger === 'rerun' && typeof rerun?.timestamp === 'string';
  if (!named || !whole) throw refuse({ code: 'invalid_input', message: 'Send `run` with no input to run it now.' });
}

function details(state: AutomationState, upcoming: number[]): string {
  const { schedule, limits } = state.definition;
  const next =
    upcoming[0] === undefined ? 'No firing is left.' : `Next firing: **${iso(upcoming[0] + limits.offsetMs)}**`;
  const { lastRun, paused } = state.standing;
  return [
    !isEnabled(state) ? '**Disabled**' : paused ? '**Paused**' : next,
    `Schedule: \`${schedule.cron ?? schedule.at}\` in \`${schedule.timezone}\``,
    lastRun ? `Last run: \`${lastRun.id}\`, ${lastRun.status}` : 'It has not run yet.',
    'Signals, with no input: `pause`, `resume`, `run`.',
  ].join('\n\n');
}
