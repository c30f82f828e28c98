import fc from 'fast-check';
import { firingsInWorstMonth, instantsAfter, readCalendar } from '../../src/schedule/calendar';
import { spreadOffset } from '../../src/schedule/spread';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const START = Date.parse('2027-01-01T00:00Z');
const hour = (n) => START + n * HOUR;
const alone = (instant) => ({ dueAt: instant, through: instant, count: 1 });

test('marks and the newest instant stand alone, and all between them is one range', () => {
  const hours = fc.integer({ min: -2, max: 30 });
  fc.assert(
    fc.property(hours, fc.array(hours), (last, marked) => {
      const marks = marked.flatMap((n) => [hour(n), hour(n + 3) + 1]);
      const timing = { cron: '@hourly', timezone: 'UTC' };
      const { elapsed, upcoming } = readCalendar({ timing, after: START, until: hour(last), marks });
      const special = (instant) => instant === hour(last) || marks.includes(instant);

      const covered = elapsed.map(({ dueAt, count }) => Array.from({ length: count }, (_, n) => dueAt + n * HOUR));
      expect(covered.flat()).toEqual(Array.from({ length: Math.max(0, last) }, (_, n) => hour(n + 1)));
      expect(elapsed.map(({ through }) => through)).toEqual(covered.map((range) => range.at(-1)));
      expect(covered.filter((range) => range.length > 1 && range.some(special))).toEqual([]);
      expect(covered.filter((range, n) => n > 0 && !special(range[0]) && !special(covered[n - 1][0]))).toEqual([]);
      expect(upcoming).toEqual(Array.from({ length: 11 }, (_, n) => hour(Math.max(0, last) + n + 1)));
    }),
    { seed: 7 },
  );
});

test('a year of every minute is two ranges', () => {
  const until = hour(365 * 24);
  const timing = { cron: '* * * * *', timezone: 'Europe/Berlin' };
  expect(readCalendar({ timing, after: START, until, marks: [] }).elapsed).toEqual([
    { dueAt: START + MINUTE, through: until - MINUTE, count: 525_599 },
    alone(until),
  ]);
});

test('a single instant is upcoming, then elapsed, then gone', () => {
  const timing = { at: new Date(hour(1)).toISOString(), timezone: 'UTC' };
  const read = (after, until) => readCalendar({ timing, after, until, marks: [] });
  expect(read(START, hour(1) - 1)).toEqual({ elapsed: [], upcoming: [hour(1)] });
  expect(read(START, hour(1))).toEqual({ elapsed: [alone(hour(1))], upcoming: [] });
  expect(read(hour(1), hour(2))).toEqual({ elapsed: [], upcoming: [] });
  expect(instantsAfter(timing, START, 5)).toEqual([hour(1)]);
});

test.each([
  [{ cron: '@hourly' }, 31 * 24 + 1],
  [{ cron: '0 9 * * MON-FRI' }, 23],
  [{ cron: '@monthly' }, 1],
  [{ at: '2027-06-01T00:00:00Z' }, 1],
  [{ at: '2026-06-01T00:00:00Z' }, 0],
])('the worst month of %j has %d firings', (timing, count) => {
  expect(firingsInWorstMonth({ ...timing, timezone: 'Europe/Berlin' }, START)).toBe(count);
});

test('offsets fill the window and stay inside it', () => {
  const offsets = Array.from({ length: 300 }, (_, n) => spreadOffset(`api/job-${n}`, 10 * MINUTE));
  expect(new Set(offsets.map((ms) => Math.floor(ms / MINUTE)))).toEqual(new Set([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]));
  expect(spreadOffset('api/job-0', 10 * MINUTE)).toBe(offsets[0]);
  expect(spreadOffset('api/job-0', 0)).toBe(0);
});
