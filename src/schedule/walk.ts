import { DAY, HOUR } from '../protocol/duration';
import { type Clock, clockOf, dayOf } from './clock';
import { type Cron, matchesDate } from './cron';

/** Debian takes a larger jump for a correction of the clock: nothing is made up for and nothing is held back. */
export const LARGEST_SEASONAL_SHIFT = 3 * HOUR;
/** The rarest date, 29 February on a given weekday, comes at least every 40 years. */
const LONGEST_SILENCE_DAYS = 41 * 366;
/** ISO text has four digits for the year. */
const END_OF_TIME = Date.UTC(10_000, 0);

/** The first `limit` instants in [from, to) at which a clock running `offset` ahead of UTC matches. */
function matchesBetween(cron: Cron, from: number, to: number, offset: number, limit: number): number[] {
  const instants: number[] = [];
  for (let date = dayOf(from + offset); date * DAY - offset < to; date++) {
    if (!matchesDate(cron, date)) continue;
    const midnight = date * DAY - offset;
    for (const time of cron.times) {
      const instant = midnight + time;
      if (instant >= to || (instant >= from && instants.push(instant) >= limit)) return instants;
    }
  }
  return instants;
}

/** The firings from `start` to the end of its UTC day, in order and whole up to `limit`. All of Debian's rule for clock changes is here. */
function firingsOn(cron: Cron, clock: Clock, start: number, limit: number): number[] {
  const day = dayOf(start);
  const end = (day + 1) * DAY;
  const { at, before, after } = clock(day);
  if (at >= end) return matchesBetween(cron, start, end, before, limit);

  const shift = after - before;
  const keepsCount = cron.fixed && shift >= -LARGEST_SEASONAL_SHIFT && shift < LARGEST_SEASONAL_SHIFT;
  const resumesAt = keepsCount && shift < 0 ? at - shift : at;
  const earlier = matchesBetween(cron, start, at, before, limit);
  const later = matchesBetween(cron, Math.max(start, resumesAt), end, after, limit);
  const skipped = keepsCount && at >= start && matchesBetween(cron, at, at + shift, before, 1).length > 0;
  return skipped && later[0] !== at ? [...earlier, at, ...later] : [...earlier, ...later];
}

/**
 * The firings of each UTC day that has any, strictly after `instant` (1), or backwards from its day (-1).
 * A caller that needs only `limit` firings may be given days that are cut short beyond that many.
 * It ends only for a cron whose every match falls in an hour that the zone skips.
 */
export function* firingsByDay(
  cron: Cron,
  zone: string,
  instant: number,
  direction: 1 | -1,
  limit = Infinity,
): Generator<number[]> {
  const clock = clockOf(zone);
  // A wall date touches at most three UTC days. Other days are passed over without asking for zone data.
  let daysToLookAt = 2;
  for (let day = dayOf(instant), silence = 0; silence < LONGEST_SILENCE_DAYS; day += direction, silence++) {
    if (matchesDate(cron, day + direction)) daysToLookAt = 3;
    if (daysToLookAt-- <= 0) continue;
    const start = direction === 1 ? Math.max(day * DAY, Math.floor(instant) + 1) : day * DAY;
    const firings = dayOf(start) === day ? firingsOn(cron, clock, start, limit) : [];
    if (firings.length === 0) continue;
    silence = 0;
    yield firings;
  }
}

export function firingsAfter(cron: Cron, zone: string, after: number, count: number): number[] {
  const found: number[] = [];
  if (count <= 0) return found;
  for (const firings of firingsByDay(cron, zone, after, 1, count)) {
    for (const firing of firings) {
      if (firing >= END_OF_TIME || found.push(firing) >= count) return found;
    }
  }
  return found;
}
