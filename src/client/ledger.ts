import type { RunRecord } from '../model/record';
import { SECOND } from '../protocol/duration';
import { cached } from '../schedule/cache';
import type { Context } from './context';
import { mapPooled } from './pool';
import { type ListedRun, newestFirst, recordOf, runConditions } from './records';
import { type Conditions, count, listAll, where } from './visibility';

/** How far the index is expected to lag. When it lags more, a read is slower and no less right. */
const SETTLED_AFTER_MS = 10 * SECOND;
const MOST_KEPT = 16;
const ROWS_FOR_EACH_SLICE = 4000;
const SLICES_AT_ONCE = 3;

/** The runs that an earlier read found closed before `until`. They never change again. */
interface Settled {
  until: number;
  rows: ListedRun[];
}

const shelves = new WeakMap<Context, (key: string) => { settled?: Settled }>();

/** The server walks past every earlier row to find a page, so a long list is read in slices of time. */
async function readSince(context: Context, conditions: Conditions, from: number): Promise<ListedRun[]> {
  const closed = [...conditions, where.closed];
  // The open ones first, so that a run that closes meanwhile is found twice rather than never.
  const [open, total] = await Promise.all([
    listAll<ListedRun['memo']>(context, [...conditions, where.open]),
    count(context, [...closed, where.closedSince(from)]),
  ]);
  const length = Math.floor(total / ROWS_FOR_EACH_SLICE) + 1;
  const width = Math.floor((Date.now() - from) / length);
  const slices = Array.from({ length }, (_, index) => [
    where.closedSince(from + index * width),
    index < length - 1 ? where.closedBefore(from + (index + 1) * width) : undefined,
  ]);
  const found = await mapPooled(
    slices,
    (slice) => listAll<ListedRun['memo']>(context, [...closed, ...slice]),
    SLICES_AT_ONCE,
  );
  return [...new Map([open, ...found].flat().map((row) => [row.id, row])).values()];
}

/**
 * The runs that are open or that closed within `windowMs`, newest first. A five-minute probe has thousands in a month,
 * so a process that asks again reads only what is new, and checks the rest against the server's count.
 */
export async function readLedger(context: Context, chosen: Conditions, windowMs: number): Promise<RunRecord[]> {
  const shelf = shelves.get(context) ?? cached(MOST_KEPT, (): { settled?: Settled } => ({}));
  shelves.set(context, shelf);
  const place = shelf(JSON.stringify([chosen, windowMs]));

  const conditions = runConditions(...chosen);
  const now = Date.now();
  const from = now - windowMs;
  const topUp = async ({ until, rows }: Settled): Promise<ListedRun[] | undefined> => {
    const kept = rows.filter(({ closedAt = 0 }) => closedAt >= from);
    const [fresh, expected] = await Promise.all([
      readSince(context, conditions, Math.max(until, from)),
      count(context, [...conditions, where.closedSince(from), where.closedBefore(until)]),
    ]);
    return kept.length === expected ? [...fresh, ...kept] : undefined;
  };

  const rows = (place.settled && (await topUp(place.settled))) ?? (await readSince(context, conditions, from));
  const until = now - SETTLED_AFTER_MS;
  place.settled = { until, rows: rows.filter(({ closedAt = Infinity }) => closedAt < until) };
  return rows.map(recordOf).sort(newestFirst);
}
