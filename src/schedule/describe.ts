import cronstrue from 'cronstrue';
import type { Timing } from '../protocol/definition';
import { toWall } from './clock';
import { type Cron, parseCron } from './cron';
import { canonicalZone, formatWall } from './zones';

/** Values as a list in which three or more in a row become a range. */
function asRanges(values: Iterable<number>): string[] {
  const runs: number[][] = [];
  for (const value of values) {
    const run = runs.at(-1);
    if (run?.at(-1) === value - 1) run.push(value);
    else runs.push([value]);
  }
  return runs.flatMap((run) => (run.length > 2 ? [`${run[0]}-${run.at(-1)}`] : run.map(String)));
}

/** A step is kept only where it divides the field: minutes 0 and 40 are not "every 40 minutes". */
function timeField(values: number[], size: number): string {
  const step = size / values.length;
  if (step === 1) return '*';
  const even = values.length > 2 || (size === 60 && values.length === 2);
  return even && values.every((value, index) => value === index * step) ? `*/${step}` : asRanges(values).join(',');
}

const words = (fields: string): string => cronstrue.toString(fields, { use24HourTimeFormat: true });

const MAX_TIMES_LISTED = 8;

const listed = (items: string[]): string => items.join(', ').replace(/, (?!.*, )/, ' and ');
const twoDigits = (value: number): string => String(value).padStart(2, '0');

// For hours with a gap, cronstrue says "Every 30 minutes, at 09:00 and 17:00", which names the wrong times.
function describeTimes({ minutes, hours }: Cron): string {
  const [minuteField, hourField] = [timeField(minutes, 60), timeField(hours, 24)];
  const isUnbroken = hours.every((hour, index) => hour - index === hours[0]);
  if (isUnbroken || (minutes.length === 1 && !hourField.includes('-')))
    return words(`${minuteField} ${hourField} * * *`);
  const times = hours.flatMap((hour) => minutes.map((minute) => `${twoDigits(hour)}:${twoDigits(minute)}`));
  if (times.length <= MAX_TIMES_LISTED) return `At ${listed(times)}`;
  return `${words(`${minuteField} * * * *`)}, in hours ${listed(asRanges(hours))}`;
}

/** What cronstrue says of the three date fields alone. */
const dateWords = (fields: string): string => words(`0 0 ${fields}`).replace(/^At 00:00, (only )?/, '');

function describeDays({ days, lastDay }: Cron): string {
  if (days.size === 16 && [...days].every((day) => day % 2 === 1) && !lastDay) return 'on odd days of the month';
  const numbered = days.size > 0 ? [dateWords(`${asRanges(days).join(',')} * *`)] : [];
  return [...numbered, ...(lastDay ? [dateWords('L * *')] : [])].join(' and ');
}

function describeWeekdays({ weekdays, nthWeekdays }: Cron): string {
  const fromMonday = [...weekdays].map((day) => (weekdays.has(6) ? day || 7 : day)).sort((a, b) => a - b);
  const plain = weekdays.size > 0 ? [asRanges(fromMonday).join(',')] : [];
  const nth = nthWeekdays.map(({ weekday, nth }) => (nth === 'last' ? `${weekday}L` : `${weekday}#${nth}`));
  return [...plain, ...nth].map((field) => dateWords(`* * ${field}`)).join(' and ');
}

// cronstrue says "and" for both of Debian's ways to combine the day fields, so they are joined here.
function describeDates(cron: Cron): string | undefined {
  const everyDay = cron.days.size === 31;
  const everyWeekday = cron.weekdays.size === 7;
  if (cron.eitherDay ? everyDay || everyWeekday : everyDay && everyWeekday) return undefined;
  if (everyDay) return describeWeekdays(cron);
  if (everyWeekday) return describeDays(cron);
  return `${describeDays(cron)}${cron.eitherDay ? ', or' : ', but only'} ${describeWeekdays(cron)}`;
}

/** The timing in words, without its zone: `At 09:00, Monday through Friday`. */
export function describeTiming(timing: Timing): string {
  if (timing.cron === undefined) {
    return `Once, on ${formatWall(toWall(Date.parse(timing.at ?? ''), canonicalZone(timing.timezone)))}`;
  }
  const cron = parseCron(timing.cron);
  const time = describeTimes(cron);
  const dates = describeDates(cron) ?? (/^At \d\d:/.test(time) ? 'every day' : undefined);
  const months = cron.months.size < 12 ? dateWords(`* ${asRanges(cron.months).join(',')} *`) : undefined;
  return [time, dates, months].filter(Boolean).join(', ');
}
