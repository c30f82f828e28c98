import { isEnabled, isFiring } from '../../src/protocol/automation';
import { HOUR, SECOND } from '../../src/protocol/duration';
import type { Dismissal } from '../../src/protocol/run';
import { leadMs, misfire, type Skip, SUPERSEDED } from '../../src/rules/firing';
import type { DueRange } from '../../src/schedule/calendar';
import { local } from '../toolkit';
import type { Runs } from './runs';
import type { AutomationState, OpenRun } from './state';

const PAUSED: Skip = { reason: 'paused', message: 'The automation was paused.' };

/** Turns the passing of time into runs and skips. It decides from (watermark, now], never from a timer's firing. */
export class Clock {
  private calendarReadAt = -Infinity;

  constructor(
    private readonly state: AutomationState,
    private readonly runs: Runs,
  ) {}

  private get offsetMs(): number {
    return this.state.definition.limits.offsetMs;
  }

  /** After an edit. Zone data can change under a sleeper too, so what was read is not kept for long either. */
  forgetCalendar(): void {
    this.calendarReadAt = -Infinity;
  }

  /** Gives every instant that has come its run or its record. With a pause at the door, none gets a run. */
  async settle(pausing = false): Promise<void> {
    const { state, runs } = this;
    const horizon = Date.now() - this.offsetMs;
    if ((runs.upcoming[0] ?? Infinity) <= horizon || Date.now() - this.calendarReadAt > HOUR) {
      const { cron, at, timezone } = state.definition.schedule;
      const { elapsed, upcoming } = await local.readCalendar({
        timing: { cron, at, timezone },
        after: state.watermark,
        until: horizon,
        marks: state.open.filter((open) => open.scheduled).map((open) => open.dueAt),
      });
      runs.upcoming = upcoming;
      this.calendarReadAt = Date.now();
      if (isEnabled(state)) await this.account(elapsed, pausing);
    }
    state.watermark = Math.max(state.watermark, horizon);

    for (const open of state.open.filter((ahead) => !ahead.due && ahead.dueAt <= horizon)) {
      if (open === runs.holder) open.ifUnstarted = { as: 'void' };
      else if (!open.ended) await runs.dismiss(open, { as: 'void' });
      open.due = true;
    }
    state.open = state.open.filter((open) => !(open.due && open.ended));
  }

  private async account(elapsed: DueRange[], pausing: boolean): Promise<void> {
    const { runs } = this;
    let unrecorded: (DueRange & Skip) | undefined;
    const flush = async (): Promise<void> => {
      if (unrecorded) await runs.beginFiring(unrecorded.dueAt, true, { as: 'skipped', ...unrecorded });
      unrecorded = undefined;
    };
    for (const range of elapsed) {
      const begun = runs.firing(range.dueAt);
      const skip = this.reasonToSkip(range, range === elapsed.at(-1)) ?? (pausing ? PAUSED : undefined);
      if (skip && !begun) {
        unrecorded = {
          ...range,
          ...skip,
          ...(unrecorded && { dueAt: unrecorded.dueAt, count: unrecorded.count + range.count }),
        };
        continue;
      }
      await flush();
      if (begun) begun.due = true;
      if (begun && skip === PAUSED) begun.ifUnstarted = { as: 'skipped', ...PAUSED };
      // A run that has the turn judges its own lateness.
      if (begun && (begun.ended || begun === runs.holder)) continue;
      const dismissal = skip ?? (await this.makeWayFor(range.dueAt));
      if (!begun) await runs.beginFiring(range.dueAt, true, dismissal && { as: 'skipped', ...dismissal });
      else if (dismissal) await runs.dismiss(begun, { as: 'skipped', ...dismissal });
      else await runs.grant(begun);
    }
    await flush();
  }

  private reasonToSkip({ dueAt }: DueRange, isNewest: boolean): Skip | undefined {
    const { standing, definition } = this.state;
    if (standing.paused) return PAUSED;
    if (!isNewest) return SUPERSEDED;
    return misfire({ startAt: dueAt + this.offsetMs, graceMs: definition.limits.graceMs }, Date.now());
  }

  /** Frees the turn for a firing that is due, or says which run is in its way. */
  private async makeWayFor(dueAt: number): Promise<Skip | undefined> {
    const { state, runs } = this;
    const startAt = dueAt + this.offsetMs;
    const going = await runs.recall(true);
    if (going) going.ifUnstarted ??= { as: 'yielded' };
    const flight = state.lastFlight;
    const inTheWay = going ?? (flight && flight.from <= startAt && startAt < flight.to ? flight : undefined);
    return inTheWay && { reason: 'overlap', message: `${inTheWay.id} was still going.` };
  }

  /** Finds a place for each run that is due and has lost the turn, and begins the next firing when it is near. */
  async arrange(): Promise<void> {
    const { state, runs } = this;
    const displaced = state.open.filter((open) => open.due && !open.ended && !open.dismissed && open !== runs.holder);
    for (const open of displaced.reverse()) {
      const dismissal = this.reasonToDismiss(open);
      await (dismissal ? runs.dismiss(open, dismissal) : runs.grant(open));
    }

    const next = runs.upcoming[0];
    if (!isFiring(state) || next === undefined || Date.now() < this.beginTime(next)) return;
    const begun = runs.firing(next);
    if (!begun) await runs.beginFiring(next, false);
    else if (!begun.ended && !state.holder) await runs.grant(begun);
  }

  private reasonToDismiss(open: OpenRun): Dismissal | undefined {
    const { state } = this;
    if (open.ifUnstarted) return open.ifUnstarted;
    if (state.standing.deleted || (open.scheduled && !isEnabled(state))) {
      return { as: 'cancelled', message: 'The automation was disabled or deleted before this run started.' };
    }
    if (open.scheduled && state.standing.paused) return { as: 'skipped', ...PAUSED };
    return state.holder ? { as: 'yielded' } : undefined;
  }

  private beginTime(dueAt: number): number {
    return dueAt + this.offsetMs - leadMs(this.state.definition.id);
  }

  /** The first instant that has no run yet. */
  get nextUnbegun(): number | undefined {
    return isFiring(this.state) ? this.runs.upcoming.find((dueAt) => !this.runs.firing(dueAt)) : undefined;
  }

  wakeTime(): number {
    const { state, runs, nextUnbegun } = this;
    // A run with the turn starts by itself. Waking beside it would only take the processor from it.
    const ahead = state.open.filter((open) => !open.due);
    const times = ahead.filter((open) => open !== runs.holder).map((open) => open.dueAt + this.offsetMs);
    if (nextUnbegun !== undefined) {
      const [next = nextUnbegun] = runs.upcoming;
      times.push(Math.max(this.beginTime(nextUnbegun), next === nextUnbegun ? 0 : next + this.offsetMs + 10 * SECOND));
    }
    return Math.min(Infinity, ...times);
  }
}
