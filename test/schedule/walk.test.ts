import { execFileSync } from 'node:child_process';
import { buildSync } from 'esbuild';
import fc from 'fast-check';
import { nextFirings, previousFiring } from '../../src/schedule/firings';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

// Real changes of the clock, each within a few hours of the instant given.
const CHANGES = [
  ['America/New_York', '2027-03-14T07:00Z'],
  ['America/New_York', '2027-11-07T06:00Z'],
  ['Australia/Lord_Howe', '2027-04-03T15:00Z'],
  ['Australia/Lord_Howe', '2027-10-02T15:30Z'],
  ['America/Santiago', '2024-09-08T04:00Z'],
  ['America/Havana', '2024-11-03T05:00Z'],
  ['America/Nuuk', '2025-03-30T01:00Z'],
  ['America/St_Johns', '2010-11-07T02:31Z'], // Back across midnight, from 00:01 to 23:01.
  ['Asia/Beirut', '2024-10-26T21:00Z'],
  ['Europe/Chisinau', '2021-03-28T00:00Z'], // On the boundary of a UTC day.
  ['Europe/Chisinau', '2021-10-31T00:00Z'],
  ['Asia/Baku', '2015-10-25T00:00Z'],
  ['Antarctica/Troll', '2024-03-31T01:00Z'], // Two hours.
  ['Antarctica/Troll', '2024-10-27T01:00Z'],
  ['Pacific/Chatham', '2024-09-28T14:00Z'],
  ['Pacific/Apia', '2011-12-30T10:00Z'], // A whole day.
];

/** Each minute of the three days around a change, with what the zone's clocks showed. */
function minutesAround(timeZone, change) {
  const format = new Intl.DateTimeFormat('sv-SE', { timeZone, dateStyle: 'short', timeStyle: 'short' });
  return Array.from({ length: 72 * 60 }, (_, index) => {
    const instant = Date.parse(change) - 36 * HOUR + index * MINUTE;
    return { instant, wall: Date.parse(`${format.format(instant).replace(' ', 'T')}Z`) };
  });
}

/** A field's text together with its meaning, so that the walk needs no parser. */
function field(min, max, likely = [min, max]) {
  const value = fc.oneof(fc.constantFrom(...likely), fc.integer({ min, max }));
  const step = fc.integer({ min: 1, max: Math.min(max, 20) });
  return fc.oneof(
    fc.constant({ text: '*', has: () => true }),
    step.map((by) => ({ text: `*/${by}`, has: (n) => (n - min) % by === 0 })),
    fc.array(value, { minLength: 1, maxLength: 4 }).map((all) => ({ text: all.join(), has: (n) => all.includes(n) })),
    fc.tuple(value, value, step).map(([a, b, by]) => {
      const [low, high] = [Math.min(a, b), Math.max(a, b)];
      return { text: `${low}-${high}/${by}`, has: (n) => n >= low && n <= high && (n - low) % by === 0 };
    }),
  );
}

/** The daemon's loop: wake each minute, and compare the clock with the latest minute already served. */
function walk([minute, hour, day, weekday], minutes) {
  const starred = ({ text }) => text.startsWith('*');
  const matches = (wall) => {
    const date = new Date(wall);
    if (!minute.has(date.getUTCMinutes()) || !hour.has(date.getUTCHours())) return false;
    const days = [day.has(date.getUTCDate()), weekday.has(date.getUTCDay())];
    return starred(day) || starred(weekday) ? days.every(Boolean) : days.some(Boolean);
  };
  const fired = [];
  let served = minutes[0].wall - MINUTE;
  for (const { instant, wall } of minutes) {
    if (starred(minute) || starred(hour) || Math.abs(wall - served) > 3 * HOUR) served = wall - MINUTE;
    let due = false;
    while (served < wall) due = matches((served += MINUTE)) || due;
    if (due) fired.push(instant);
  }
  return fired;
}

test.each(CHANGES)('agrees with a minute-by-minute walk in %s around %s', (timezone, change) => {
  const minutes = minutesAround(timezone, change);
  const [first, last] = [minutes[0], minutes.at(-1)];
  expect(last.wall - last.instant).not.toBe(first.wall - first.instant);
  const fields = fc.tuple(field(0, 59, [0, 1, 30, 45]), field(0, 23, [0, 1, 2, 3, 23]), field(1, 31), field(0, 6));
  const nearChange = fc.integer({ min: -180, max: 180 }).map((n) => Date.parse(change) + n * 30_000);

  fc.assert(
    fc.property(fields, nearChange, (parts, pivot) => {
      const cron = `${parts[0].text} ${parts[1].text} ${parts[2].text} * ${parts[3].text}`;
      const fired = walk(parts, minutes);
      const after = (instant, count) => nextFirings(cron, { timezone, after: new Date(instant), count }).map(Number);

      const found = after(first.instant - 1, fired.length + 1);
      expect(found.pop()).toBeGreaterThan(last.instant);
      expect(found.join()).toBe(fired.join());
      const following = fired.filter((instant) => instant > pivot).slice(0, 3);
      expect(after(pivot, following.length)).toEqual(following);
      const previous = Number(previousFiring(cron, { timezone, before: new Date(pivot) }));
      expect(previous < first.instant ? undefined : previous).toBe(fired.findLast((instant) => instant < pivot));
    }),
    { seed: 20270104, numRuns: Number(process.env.RUNS ?? 60) },
  );
});

test.each(['Pacific/Kiritimati', 'America/St_Johns'])('the cases hold with the host in %s', (TZ) => {
  const contents = `
    import { nextFirings, previousFiring } from './src/schedule/firings';
    const cases = require('fs').readFileSync('test/fixtures/cron/firings.jsonl', 'utf8').trim().split('\\n');
    const right = cases.map((line) => JSON.parse(line)).filter(({ cron, zone: timezone, after, next }) =>
      JSON.stringify(nextFirings(cron, { timezone, after: new Date(after) })) === JSON.stringify(next) &&
      previousFiring(cron, { timezone, before: new Date(next[1]) }).toISOString() === next[0]);
    console.log(JSON.stringify({ right: right.length, all: cases.length, offset: new Date().getTimezoneOffset() }));`;
  const bundle = { stdin: { contents, resolveDir: '.' }, bundle: true, platform: 'node', packages: 'external' };
  const input = buildSync({ ...bundle, write: false }).outputFiles[0].text;
  const { right, all, offset } = JSON.parse(execFileSync(process.execPath, { input, env: { TZ }, encoding: 'utf8' }));
  expect(offset).not.toBe(0);
  expect(right).toBe(all);
});
