import type { SkipReason } from '../model/record';
import { formatDuration, SECOND } from '../protocol/duration';
import { iso } from '../protocol/names';
import { stableFraction } from './hash';

/** A run is admitted no earlier than this before it starts. */
const ADMISSION_WINDOW_MS = 30 * SECOND;

/** A firing picked up later than this is catching up after an outage, and is paced. */
export const CATCH_UP_AFTER_MS = 30 * SECOND;

/** How long before its start a run is begun. It differs by id, since everybody picks 09:00. */
export const leadMs = (id: string): number => Math.round((50 + 70 * stableFraction(id)) * SECOND);

/** When a run is checked out and admitted, staggered likewise. */
export const admissionTime = (id: string, startAt: number): number =>
  startAt - ADMISSION_WINDOW_MS + Math.round(10 * SECOND * stableFraction(id));

export interface Skip {
  reason: SkipReason;
  message: string;
}

/** The misfire decision: why a firing first seen at `now` may not run, if it may not. */
export function misfire(firing: { startAt: number; graceMs: number; yieldAt?: number }, now: number): Skip | undefined {
  const { startAt, graceMs, yieldAt } = firing;
  if (yieldAt !== undefined && now >= yieldAt) return SUPERSEDED;
  if (now - startAt <= graceMs) return undefined;
  const lateness = `${formatDuration(now - startAt)} late, past the grace of ${formatDuration(graceMs)}`;
  return { reason: 'missed', message: `No worker picked it up until ${iso(now)}: ${lateness}.` };
}

export const SUPERSEDED: Skip = {
  reason: 'missed',
  message: 'No worker picked it up before a newer firing was due. Only the newest runs after an outage.',
};
