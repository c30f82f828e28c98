import type { Timing } from '../protocol/definition';
import { fromWall, toWall } from './clock';
import { parseCron } from './cron';
import { firingsAfter, firingsByDay } from './walk';
import { canonicalZone } from './zones';

/** The next firing, and the ten that its payload lists. */
const UPCOMING = 11;

/** `count` consecutive due instants, from `dueAt` to `through`. */
export interface DueRange {
  dueAt: number;
  through: number;
  count: number;
}

export interface CalendarRequest {
  timing: Timing;
  after: number;
  until: number;
  marks: number[];
}

export interface Calendar {
  elapsed: DueRange[];
  upcoming: number[];
}

/** Up to `count` due instants strictly after `afterMs`. */
export function instantsAfter(timing: Timing, afterMs: number, count: number): number[] {
  if (timing.cron === undefined) return [...instantsWithin(timing, afterMs, Infinity)].slice(0, count);
  return firingsAfter(parseCron(timing.cron), canonicalZone(timing.timezone), afterMs, count);
}

/** The due instants in (after, until]. */
function* instantsWithin({ cron, at = '', timezone }: Timing, after: number, until: number): Generator<number> {
  if (until <= after) return;
  const days =
    cron === undefined ? [[Date.parse(at)]] : firingsByDay(parseCron(cron), canonicalZone(timezone), after, 1);
  for (const instants of days) {
    for (const instant of instants) {
      if (instant > until) return;
      if (instant > after) yield instant;
    }
  }
}

/**
 * `elapsed` covers each due instant in (after, until] once, in as few ranges as leave the newest instant and every
 * marked one standing alone. `upcoming` follows on from there.
 */
export function readCalendar({ timing, after, until, marks }: CalendarRequest): Calendar {
  const marked = new Set(marks);
  const elapsed: DueRange[] = [];
  let open: DueRange | undefined;
  const add = (instant: number, alone: boolean): void => {
    if (open && !alone) {
      open.through = instant;
      open.count++;
      return;
    }
    const range = { dueAt: instant, through: instant, count: 1 };
    elapsed.push(range);
    open = alone ? undefined : range;
  };

  let newest: number | undefined;
  for (const instant of instantsWithin(timing, after, until)) {
    if (newest !== undefined) add(newest, marked.has(newest));
    newest = instant;
  }
  if (newest !== undefined) add(newest, true);
  return { elapsed, upcoming: instantsAfter(timing, Math.max(after, until), UPCOMING) };
}

/** The most firings still to come in this calendar month or any of the next twelve, in the automation's zone. */
export function firingsInWorstMonth(timing: Timing, now: number): number {
  const zone = canonicalZone(timing.timezone);
  const today = new Date(toWall(now, zone));
  const startOfMonth = (ahead: number): number =>
    fromWall(Date.UTC(today.getUTCFullYear(), today.getUTCMonth() + ahead), zone);
  let most = 0;
  for (let ahead = 0; ahead <= 12; ahead++) {
    const after = Math.max(now, startOfMonth(ahead) - 1);
    most = Math.max(most, [...instantsWithin(timing, after, startOfMonth(ahead + 1) - 1)].length);
  }
  return most;
}
