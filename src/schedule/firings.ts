import { type MatinsError, refusal } from '../protocol/problems';
import { quote } from '../text/wording';
import { invalidCron, parseCron } from './cron';
import { firingsAfter, firingsByDay } from './walk';
import { canonicalZone } from './zones';

const MAX_FIRINGS = 10_000;
const YEAR_9000 = Date.UTC(9000, 0);

export interface NextOptions {
  /** An IANA name; `UTC` by default. */
  timezone?: string | undefined;
  /** Now by default. */
  after?: Date | undefined;
  /** 5 by default, 10,000 at most. */
  count?: number | undefined;
}

export interface PreviousOptions {
  /** An IANA name; `UTC` by default. */
  timezone?: string | undefined;
  /** Now by default. */
  before?: Date | undefined;
}

function readDate(date: Date, option: string): number {
  const instant = typeof date?.getTime === 'function' ? date.getTime() : NaN;
  if (instant >= 0 && instant < YEAR_9000) return instant;
  const message = `"${option}" must be a valid Date in the years 1970 to 8999, not ${quote(String(date))}.`;
  throw refusal('invalid_input', message, option);
}

export function neverFires(cron: string, zone: string): MatinsError {
  return invalidCron(cron, `the clocks in ${zone} skip every time that it names. Choose another hour.`);
}

/** The next firings strictly after an instant. */
export function nextFirings(cron: string, options: NextOptions = {}): Date[] {
  const { timezone = 'UTC', after = new Date(), count = 5 } = options;
  const parsed = parseCron(cron);
  const zone = canonicalZone(timezone);
  if (!Number.isInteger(count) || count < 0 || count > MAX_FIRINGS) {
    const message = `"count" must be a whole number from 0 to ${MAX_FIRINGS}, not ${quote(count)}.`;
    throw refusal('invalid_input', message, 'count');
  }
  const firings = firingsAfter(parsed, zone, readDate(after, 'after'), count);
  if (firings.length === 0 && count > 0) throw neverFires(cron, zone);
  return firings.map((instant) => new Date(instant));
}

/** The last firing strictly before an instant. */
export function previousFiring(cron: string, options: PreviousOptions = {}): Date {
  const { timezone = 'UTC', before = new Date() } = options;
  const parsed = parseCron(cron);
  const zone = canonicalZone(timezone);
  const limit = readDate(before, 'before');
  for (const firings of firingsByDay(parsed, zone, limit, -1)) {
    const firing = firings.findLast((instant) => instant < limit);
    if (firing !== undefined) return new Date(firing);
  }
  throw neverFires(cron, zone);
}
