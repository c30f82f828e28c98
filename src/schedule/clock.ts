import { IANAZone } from 'luxon';
import { DAY, MINUTE, SECOND } from '../protocol/duration';
import { cached } from './cache';

/** A zone's offset from UTC is `before` until the instant `at`, and `after` from then on. */
export interface ClockChange {
  /** Infinity when the offset does not change. */
  at: number;
  before: number;
  after: number;
}

/** The zone's clock from the start of the previous UTC day to the end of the next. Days count from 1970-01-01. */
export type Clock = (day: number) => ClockChange;

const STEADY_UTC: ClockChange = { at: Infinity, before: 0, after: 0 };
const REMEMBERED_DAYS = 2000;

/** Asking Intl for an offset costs more than all the rest of the calculator, so each day is asked about once. */
export const clockOf: (zone: string) => Clock = cached(100, (name) => {
  if (name === 'UTC') return () => STEADY_UTC;
  const zone = IANAZone.create(name);
  const offsetAt = (instant: number): number => Math.round(zone.offset(instant) * MINUTE);
  const offsetAtStartOf = cached(REMEMBERED_DAYS, (day: number) => offsetAt(day * DAY));

  // No zone has changed its offset twice within three days, so the two ends tell the whole story.
  return cached(REMEMBERED_DAYS, (day: number) => {
    const before = offsetAtStartOf(day - 1);
    const after = offsetAtStartOf(day + 2);
    if (before === after) return { at: Infinity, before, after };
    let earlier = (day - 1) * DAY;
    let at = (day + 2) * DAY;
    while (at - earlier > SECOND) {
      const middle = earlier + Math.floor((at - earlier) / SECOND / 2) * SECOND;
      if (offsetAt(middle) === before) earlier = middle;
      else at = middle;
    }
    return { at, before, after };
  });
});

export const dayOf = (ms: number): number => Math.floor(ms / DAY);

/** What the zone's clocks show at an instant, as if that reading were UTC. */
export function toWall(instant: number, zone: string): number {
  const { at, before, after } = clockOf(zone)(dayOf(instant));
  return instant + (instant < at ? before : after);
}

/** The first instant at which the zone's clocks show `wall` or later. */
export function fromWall(wall: number, zone: string): number {
  const { at, before, after } = clockOf(zone)(dayOf(wall));
  return wall - before < at ? wall - before : Math.max(at, wall - after);
}
