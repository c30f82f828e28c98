import { DAY, formatDuration, HOUR, MINUTE, SECOND } from '../protocol/duration';
import { dollars, NONE } from '../text/figures';

export function duration(ms: number | null | undefined): string {
  if (ms === null || ms === undefined) return NONE;
  if (ms === 0) return '0ms';
  return ms >= SECOND && ms < 10 * SECOND
    ? `${Number((ms / SECOND).toFixed(1))}s`
    : formatDuration(ms).replace(/([a-z])(\d)/, '$1 $2');
}

/** A sum that leaves out runs of unknown cost is only a floor. */
export function spend({ costUsd, runsOfUnknownCost }: { costUsd: number; runsOfUnknownCost: number }): string {
  if (runsOfUnknownCost > 0) return costUsd > 0 ? `${dollars(costUsd)}+` : 'unknown';
  return costUsd > 0 ? dollars(costUsd) : NONE;
}

export const words = (code: string): string => code.replaceAll('_', ' ');

/** A message as it reads after a link to its subject: with neither the subject again nor a reason's code. */
export const following = (subject: string, message: string): string =>
  (message.startsWith(`${subject} `) ? message.slice(subject.length + 1) : message).replace(
    /^[a-z_]+: |(?<=^failed) \([a-z_]+\)/,
    '',
  );

export function relative(instant: string, now = Date.now()): string {
  const ahead = Date.parse(instant) - now;
  const distance = Math.abs(ahead);
  const unit = distance < MINUTE ? SECOND : distance < 3 * HOUR ? MINUTE : distance < 3 * DAY ? HOUR : DAY;
  const rounded = Math.round(distance / unit) * unit;
  if (rounded === 0) return 'now';
  return ahead > 0 ? `in ${duration(rounded)}` : `${duration(rounded)} ago`;
}

const TIME_OF_YEAR = {
  weekday: 'short',
  day: 'numeric',
  month: 'short',
  hour: '2-digit',
  minute: '2-digit',
  hourCycle: 'h23',
} as const;
const THIS_YEAR = new Intl.DateTimeFormat(undefined, TIME_OF_YEAR);
const OTHER_YEAR = new Intl.DateTimeFormat(undefined, { ...TIME_OF_YEAR, year: 'numeric' });

/** In the reader's own zone. */
export function clock(instant: string): string {
  const date = new Date(instant);
  return (date.getFullYear() === new Date().getFullYear() ? THIS_YEAR : OTHER_YEAR).format(date);
}

/** As `2030-01-31T09:00`, which a schedule in that zone reads as the same instant. */
export function wallClock(instant: string, timeZone: string): string {
  try {
    // Sweden writes dates as ISO does.
    return new Date(instant).toLocaleString('sv-SE', { timeZone }).replace(' ', 'T').replace(/:00$/, '');
  } catch {
    // The browser's zone data is older than the server's.
    return instant;
  }
}

/** A message with its instants in the reader's zone. One that follows an `@` is part of a run's id. */
export const withClocks = (message: string): string =>
  message.replace(/(?<![@\w"])\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?Z/g, (instant) =>
    Number.isNaN(Date.parse(instant)) ? instant : clock(instant),
  );

/* oxlint-disable no-control-regex */
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*(?:[@-~]|$)|\][^\x07\x1b\n]*(?:\x07|\x1b\\)?|[ -/]*[0-~])/g;
const CONTROLS = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
/* oxlint-enable no-control-regex */

/** Terminal output as plain text. Of a line that was redrawn, as by a progress bar, the last drawing stays. */
export const plainText = (output: string): string =>
  output
    .replace(ESCAPES, '')
    .replace(CONTROLS, '')
    .split('\n')
    .map((line) => line.split('\r').findLast(Boolean) ?? '')
    .join('\n');
