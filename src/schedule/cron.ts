import { DAY, HOUR, MINUTE } from '../protocol/duration';
import { type MatinsError, refusal } from '../protocol/problems';
import { plural, quote } from '../text/wording';
import { cached } from './cache';
import { PRESETS } from './presets';

export interface Cron {
  /** Sorted, like `hours`. */
  minutes: number[];
  hours: number[];
  /** Every matching time of day, in milliseconds from midnight, sorted. */
  times: number[];
  days: Set<number>;
  lastDay: boolean;
  months: Set<number>;
  /** Sunday is 0. */
  weekdays: Set<number>;
  /** `MON#2` and `FRIL`. */
  nthWeekdays: { weekday: number; nth: number | 'last' }[];
  /** Day of month and weekday are ORed: neither starts with `*`. */
  eitherDay: boolean;
  /** Neither minute nor hour starts with `*`, so a clock change neither drops nor repeats a firing. */
  fixed: boolean;
}

interface Field {
  label: string;
  min: number;
  max: number;
  /** The number of distinct values, and so the longest step that means what it says. */
  size: number;
  names?: string[];
}

const MINUTES: Field = { label: 'minute', min: 0, max: 59, size: 60 };
const HOURS: Field = { label: 'hour', min: 0, max: 23, size: 24 };
const DAYS: Field = { label: 'day of month', min: 1, max: 31, size: 31 };
const MONTHS: Field = {
  label: 'month',
  min: 1,
  max: 12,
  size: 12,
  names: 'january february march april may june july august september october november december'.split(' '),
};
const WEEKDAYS: Field = {
  label: 'weekday',
  min: 0,
  max: 7,
  size: 7,
  names: 'sunday monday tuesday wednesday thursday friday saturday'.split(' '),
};

const NICKNAMES = new Map([
  ['@hourly', '0 * * * *'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@weekly', '0 0 * * 0'],
  ['@monthly', '0 0 1 * *'],
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
]);

const MAX_CRON_LENGTH = 1000;
const FIVE_FIELDS = 'Write five fields (minute, hour, day of month, month, weekday), such as "0 9 * * MON-FRI".';

/** Why an expression is refused, before the expression itself is put in front. */
class Fault extends Error {}

function readValue(text: string, { label, min, max, names = [] }: Field): number {
  const named = names.findIndex((name) => text === name || text === name.slice(0, 3));
  if (named >= 0) return named + min;
  if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
  const orName = names[0] ? ` or a name such as ${names[0].slice(0, 3).toUpperCase()}` : '';
  throw new Fault(`${quote(text)} is not a valid ${label}. Use a whole number from ${min} to ${max}${orName}.`);
}

function readStep(text: string, { label, size }: Field): number {
  if (!/^\d+$/.test(text) || Number(text) === 0) {
    throw new Fault(`the ${label} step ${quote(text)} is not a whole number from 1 to ${size}. Write a step as */5.`);
  }
  if (Number(text) > size) {
    throw new Fault(
      `the ${label} step ${quote(text)} is more than ${size}, and a step starts again whenever its field does. ` +
        'Use a smaller step, a step in a larger field, or a list of values.',
    );
  }
  return Number(text);
}

function readRange(text: string, field: Field, stepped: boolean): [number, number] {
  if (text === '*') return [field.min, field.max];
  const [from = '', to, ...extra] = text.split('-');
  if (from === '' || to === '' || extra.length > 0) {
    throw new Fault(`the ${field.label} has a malformed list or range at ${quote(text)}. Write 1,3 or 1-5 or */2.`);
  }
  const first = readValue(from, field);
  if (to === undefined) return [first, stepped ? field.max : first];
  const last = readValue(to, field);
  if (field === WEEKDAYS && first > 0 && last === 0) return [first, 7];
  if (first <= last) return [first, last];
  throw new Fault(
    `the ${field.label} range ${quote(text)} runs backwards. ` +
      `To wrap around, write ${first}-${field.max},${field.min}-${last}.`,
  );
}

function readItems(items: string[], field: Field): number[] {
  const values = new Set<number>();
  for (const item of items) {
    const [range = '', ...steps] = item.split('/');
    const step = steps.length > 0 ? readStep(steps.join('/'), field) : 1;
    const [first, last] = readRange(range, field, steps.length > 0);
    for (let value = first; value <= last; value += step) values.add(field === WEEKDAYS ? value % 7 : value);
  }
  return [...values].sort((a, b) => a - b);
}

function readWeekdays(text: string): Pick<Cron, 'weekdays' | 'nthWeekdays'> {
  const plain: string[] = [];
  const nthWeekdays: Cron['nthWeekdays'] = [];
  for (const item of text.split(',')) {
    const [, name, nth] = /^(\d|[a-z]{3})l$/.exec(item) ?? /^([^#]+)#(.*)$/.exec(item) ?? [];
    if (name === undefined) plain.push(item);
    else if (nth !== undefined && !/^[1-5]$/.test(nth)) {
      throw new Fault(`${quote(item)} needs 1 to 5 after the #, as MON#2 for a month's second Monday.`);
    } else nthWeekdays.push({ weekday: readValue(name, WEEKDAYS) % 7, nth: nth ? Number(nth) : 'last' });
  }
  return { weekdays: new Set(readItems(plain, WEEKDAYS)), nthWeekdays };
}

function notFiveFields(text: string, fields: string[]): Fault {
  if (text.startsWith('@')) return new Fault('the nicknames are @hourly, @daily, @weekly, @monthly and @yearly.');
  if (/^(cron_)?tz=/.test(text)) return new Fault('it names a zone. Give the zone as the timezone instead.');
  const preset = Object.entries(PRESETS).find(([name]) => name === text);
  if (preset) return new Fault(`it is the name of a preset. Write "${preset[1]}".`);
  if (/^[a-z]/.test(text)) return new Fault(`it is in words. ${FIVE_FIELDS}`);
  if (/[,/-]\s|\s[,/-]/.test(text)) return new Fault('it has a space inside a list, a range or a step. Remove it.');
  const seconds = fields.length === 6 || fields.length === 7 ? ', and seconds and years are not supported' : '';
  return new Fault(`it has ${plural(fields.length, 'field')}${seconds}. ${FIVE_FIELDS}`);
}

function readCron(expression: string): Cron {
  if (expression.length > MAX_CRON_LENGTH) throw new Fault(`it is over ${MAX_CRON_LENGTH} characters. Use ranges.`);
  const text = expression.trim().toLowerCase();
  const fields = (NICKNAMES.get(text) ?? text).match(/\S+/g) ?? [];
  if (fields.length !== 5 || /^(@|[a-z]{4})/.test(fields[0] ?? '')) throw notFiveFields(text, fields);
  const [minute = '', hour = '', day = '', month = '', weekday = ''] = fields.map((field, index) =>
    field === '?' && (index === 2 || index === 4) ? '*' : field,
  );
  const minutes = readItems(minute.split(','), MINUTES);
  const hours = readItems(hour.split(','), HOURS);
  const dayItems = day.split(',');
  const numberedDays = dayItems.filter((item) => item !== 'l');
  const cron: Cron = {
    minutes,
    hours,
    times: hours.flatMap((h) => minutes.map((m) => h * HOUR + m * MINUTE)),
    days: new Set(readItems(numberedDays, DAYS)),
    lastDay: dayItems.includes('l'),
    months: new Set(readItems(month.split(','), MONTHS)),
    ...readWeekdays(weekday),
    eitherDay: !day.startsWith('*') && !weekday.startsWith('*'),
    fixed: !minute.startsWith('*') && !hour.startsWith('*'),
  };
  // The 28 years from 1970 hold every calendar that a year can have.
  for (let date = 0; date < 28 * 366; date++) if (matchesDate(cron, date)) return cron;
  throw new Fault("that date never comes. Choose a day that the month has, or L for a month's last day.");
}

/** `date` counts days from 1970-01-01 on the wall calendar. */
export function matchesDate(cron: Cron, date: number): boolean {
  const midnight = new Date(date * DAY);
  const month = midnight.getUTCMonth();
  if (!cron.months.has(month + 1)) return false;
  const day = midnight.getUTCDate();
  const weekday = midnight.getUTCDay();
  const monthEndsWithin = (days: number): boolean => new Date((date + days) * DAY).getUTCMonth() !== month;
  const onDay = cron.days.has(day) || (cron.lastDay && monthEndsWithin(1));
  const onWeekday =
    cron.weekdays.has(weekday) ||
    cron.nthWeekdays.some(
      (entry) =>
        entry.weekday === weekday && (entry.nth === 'last' ? monthEndsWithin(7) : entry.nth === Math.ceil(day / 7)),
    );
  return cron.eitherDay ? onDay || onWeekday : onDay && onWeekday;
}

export function invalidCron(expression: unknown, cause: string): MatinsError {
  return refusal('invalid_cron', `Cannot use ${quote(expression)} as a cron: ${cause}`);
}

/** Throws `invalid_cron` with the cause. The result is shared: do not change it. */
export const parseCron: (expression: string) => Cron = cached(2000, (expression) => {
  if (typeof expression !== 'string') throw invalidCron(expression, `it is not text. ${FIVE_FIELDS}`);
  try {
    return readCron(expression);
  } catch (error) {
    throw error instanceof Fault ? invalidCron(expression, error.message) : error;
  }
});
