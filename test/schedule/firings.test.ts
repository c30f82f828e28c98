import { describeTiming } from '../../src/schedule/describe';
import { nextFirings, previousFiring } from '../../src/schedule/firings';
import { PRESETS } from '../../src/schedule/presets';
import { canonicalZone, formatLocal, listZones } from '../../src/schedule/zones';

const next = (cron, count = 3, timezone = 'UTC', after = '2027-01-01T00:00Z') =>
  nextFirings(cron, { timezone, after: new Date(after), count })
    .map((date) => date.toISOString().slice(0, 16))
    .join(' ');
const refusal = (code, text) => expect.objectContaining({ code, message: expect.stringContaining(text) });

test.each([
  ['0 9 L * *', '2027-01-31T09:00 2027-02-28T09:00 2027-03-31T09:00'],
  ['0 9 15,l 2 ?', '2027-02-15T09:00 2027-02-28T09:00 2028-02-15T09:00'],
  ['0 9 ? * MON#2', '2027-01-11T09:00 2027-02-08T09:00 2027-03-08T09:00'],
  ['0 9 * * 7#5', '2027-01-31T09:00 2027-05-30T09:00 2027-08-29T09:00'],
  ['0 9 * * 5L', '2027-01-29T09:00 2027-02-26T09:00 2027-03-26T09:00'],
  ['5/15 * * * *', '2027-01-01T00:05 2027-01-01T00:20 2027-01-01T00:35'],
  ['  0  9 *\t* Sat-Sun ', '2027-01-02T09:00 2027-01-03T09:00 2027-01-09T09:00'],
  ['0 9 * * MON-SUN', '2027-01-01T09:00 2027-01-02T09:00 2027-01-03T09:00'],
  ['0 9 * March monday', '2027-03-01T09:00 2027-03-08T09:00 2027-03-15T09:00'],
  ['0 0 29 2 */7', '2032-02-29T00:00 2060-02-29T00:00 2088-02-29T00:00'],
  ['0 0 30 2 MON', '2027-02-01T00:00 2027-02-08T00:00 2027-02-15T00:00'],
  ['@Weekly', '2027-01-03T00:00 2027-01-10T00:00 2027-01-17T00:00'],
  [PRESETS.weekly, '2027-01-04T09:00 2027-01-11T09:00 2027-01-18T09:00'],
])('%s fires as it is meant', (cron, expected) => expect(next(cron)).toBe(expected));

test('the longest wait for a date is crossed in both directions', () => {
  expect(next('0 0 29 2 */7', 1, 'UTC', '2088-03-01T00:00Z')).toBe('2128-02-29T00:00');
  expect(previousFiring('0 0 29 2 */7', { before: new Date('2128-02-29T00:00Z') })).toEqual(new Date('2088-02-29'));
});

test("Apia's lost day is not made up for", () => {
  expect(next('0 9 * * *', 2, 'Pacific/Apia', '2011-12-29T12:00Z')).toBe('2011-12-29T19:00 2011-12-30T19:00');
});

test.each([
  ['0 0 9 * * *', 'seconds'],
  ['every day at nine am', 'in words'],
  ['weekdays', '"0 9 * * 1-5"'],
  ['*/90 * * * *', 'more than 60'],
  ['0 22-2 * * *', '22-23,0-2'],
  ['0 0 30 2 *', 'never comes'],
  ['0 0 * * MON#6', '1 to 5'],
  ['\u001b[2J * * * *', '\\u001b'],
  ['1,'.repeat(600), '1000 characters'],
  [undefined, 'not text'],
])('refusal %# names its cause', (cron, cause) => expect(() => next(cron)).toThrow(refusal('invalid_cron', cause)));

test('a cron that only names skipped hours is refused, not searched for ever', () => {
  expect(() => next('* 2 * 3 SUN#2', 1, 'America/New_York')).toThrow(refusal('invalid_cron', 'skip every time'));
});

test.each([{ count: -1 }, { count: 1.5 }, { count: 10_001 }, { after: new Date(NaN) }, { after: '2027-01-01' }])(
  'the option %j is refused',
  (options) => expect(() => nextFirings('@daily', options)).toThrow(refusal('invalid_input', Object.keys(options)[0])),
);

test.each([
  ['europe/BERLIN', 'Europe/Berlin'],
  ['asia/kolkata', 'Asia/Kolkata'],
  ['Europe/Kiev', 'Europe/Kyiv'],
  [' utc ', 'UTC'],
  ['etc/gmt+5', 'Etc/GMT+5'],
])('the zone %s is %s', (name, zone) => expect(canonicalZone(name)).toBe(zone));

test.each([
  ['Europe/Berln', 'Europe/Berlin'],
  ['new york', 'America/New_York'],
  ['BST', 'Europe/London'],
  ['EST', 'America/New_York'],
  ['+01:00', 'such as'],
  ['', 'such as'],
])('the zone "%s" is refused', (name, fix) => {
  expect(() => canonicalZone(name)).toThrow(refusal('unknown_timezone', fix));
});

test('every listed zone is its own canonical name', () => {
  expect(listZones()).toEqual(expect.arrayContaining(['UTC', 'Asia/Kolkata']));
  expect(listZones().map(canonicalZone)).toEqual(listZones());
});

test('local times name the zone as it is known there', () => {
  expect(formatLocal(Date.parse('2027-01-04T08:00Z'), 'Europe/Berlin')).toBe('Mon 2027-01-04 09:00 CET');
  expect(formatLocal(Date.parse('2027-07-05T04:00Z'), 'America/New_York')).toBe('Mon 2027-07-05 00:00 EDT');
});

test.each([
  ['0 9 * * MON-FRI', 'At 09:00, Monday through Friday'],
  ['0 21 1 * MON', 'At 21:00, on day 1 of the month, or on Monday'],
  ['0 9 */2 * 1', 'At 09:00, on odd days of the month, but only on Monday'],
  ['0 9 1-31 * 1', 'At 09:00, every day'],
  ['0 9 ? * mon#2', 'At 09:00, on the second Monday of the month'],
  ['*/5 * * * *', 'Every 5 minutes'],
  ['*/40 * * * *', 'At 0 and 40 minutes past the hour'],
  ['0,30 9,17 * * *', 'At 09:00, 09:30, 17:00 and 17:30, every day'],
  ['30 9-11,14 * * *', 'At 09:30, 10:30, 11:30 and 14:30, every day'],
  ['*/20 22-23,0-2 * * *', 'Every 20 minutes, in hours 0-2, 22 and 23'],
  ['*/15 */6 * * SAT', 'Every 15 minutes, in hours 0, 6, 12 and 18, on Saturday'],
  ['@yearly', 'At 00:00, on day 1 of the month, in January'],
])('%s in words', (cron, words) => expect(describeTiming({ cron, timezone: 'UTC' })).toBe(words));

test('a single instant is told in local time', () => {
  expect(describeTiming({ at: '2027-01-04T08:00:00Z', timezone: 'Europe/Berlin' })).toBe(
    'Once, on Mon 2027-01-04 09:00',
  );
});
