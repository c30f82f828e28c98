import fc from 'fast-check';
import { isPlainlySpaced, shortestGap } from '../../src/schedule/floor';

const MINUTE = 60_000;
const list = (max: number) => fc.array(fc.integer({ min: 0, max }), { minLength: 1, maxLength: 3 }).map(String);

test('a cron that is plainly spaced also passes when its firings are walked', () => {
  const cron = fc
    .tuple(
      fc.oneof(list(59), fc.constantFrom('*', '*/5', '*/15', '*/25', '5,55')),
      fc.oneof(list(23), fc.constantFrom('*', '2', '0,23', '*/7')),
      fc.constantFrom('* * *', '* * MON', '1,2 * *', '* 3 SUN#2'),
    )
    .map((fields) => fields.join(' '));
  const now = fc.integer({ min: Date.UTC(2027, 0), max: Date.UTC(2028, 0) });
  fc.assert(
    fc.property(cron, fc.constantFrom(MINUTE, 5 * MINUTE, 15 * MINUTE), now, (text, floor, instant) => {
      fc.pre(isPlainlySpaced(text, floor));
      expect(shortestGap(text, 'America/New_York', instant).ms).toBeGreaterThanOrEqual(floor);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each([
  ['*/15 * * * *', true],
  ['0 6 * * MON-FRI', true],
  ['5,55 0,23 * * *', false],
  ['*/15 2 * 3 SUN#2', false],
])('%s is plainly 15 minutes apart: %s', (cron, expected) => {
  expect(isPlainlySpaced(cron, 15 * MINUTE)).toBe(expected);
});
