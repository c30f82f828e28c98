import { readFileSync } from 'node:fs';
import { nextFirings, previousFiring } from '../../src/schedule/firings';

const read = (name) =>
  readFileSync(`test/fixtures/cron/${name}.jsonl`, 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test.each(read('firings'))('$kind: $cron in $zone after $after', ({ cron, zone: timezone, after, next }) => {
  expect(nextFirings(cron, { timezone, after: new Date(after) }).map((date) => date.toISOString())).toEqual(next);
  const previous = next.map((before) => previousFiring(cron, { timezone, before: new Date(before) }).toISOString());
  expect(previous.slice(1)).toEqual(next.slice(0, -1));
  expect(previous[0] <= after).toBe(true);
});

test.each(read('invalid'))('"$cron" is refused: $reason', ({ cron }) => {
  expect(() => nextFirings(cron)).toThrow(expect.objectContaining({ code: 'invalid_cron' }));
});
