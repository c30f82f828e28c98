import fc from 'fast-check';
import { toJson } from '../../src/cli/terminal/output';
import { align, clean, paint, render } from '../../src/cli/terminal/text';
import { fullTime, totalCost, usd } from '../../src/cli/terminal/values';
import { checkZoneData } from '../../src/doctor/machine';

const pieces = fc.constantFrom(
  '\x1b',
  '[',
  ']',
  '2J',
  '0;',
  '\x07',
  '\x9b',
  '\x9d',
  '\r',
  '\b',
  '\u202e',
  '\n',
  'é',
  'a',
);
const hostile = fc.array(pieces).map((parts) => parts.join(''));
const CONTROL = /(?![\n\t])[\p{Cc}\u202e]/u;

test('no text reaches the terminal with a control character in it, and JSON loses none', () => {
  const property = fc.property(hostile, (text) => {
    expect(render(['x', paint('red', text)])).not.toMatch(CONTROL);
    expect(toJson(text)).not.toMatch(CONTROL);
    expect(JSON.parse(toJson(text))).toBe(text);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a sequence goes whole, and what a carriage return would hide stays', () => {
  expect(clean('\x1b]0;a new title\x07\x1b[31mred\x1b[0m\r\nfailed\rok')).toBe('red\nfailed\nok');
});

test('columns line up with wide, combining and coloured cells', () => {
  const rows = [
    ['日本語', '|'],
    ['e\u0301', '|'],
    [paint('red', '👩‍💻'), '|'],
    ['a\nb', '|'],
  ];
  expect(align(rows).map((row) => render(row))).toEqual(['日本語  |', 'e\u0301       |', '👩‍💻      |', 'a b     |']);
});

test('a cost that is unknown or tiny never reads as nothing', () => {
  expect([usd(null), usd(0.002), usd(0), usd(1.5)]).toEqual(['unknown', '<$0.01', '$0.00', '$1.50']);
  expect(totalCost({ costUsd: 0, runsOfUnknownCost: 2 })).toBe('unknown');
  expect(totalCost({ costUsd: 3, runsOfUnknownCost: 2 })).toBe('$3.00 + 2 unknown');
});

test('UTC is given with its date when that is another day', () => {
  expect(render(fullTime('2099-01-05T14:00:00Z', 'America/New_York'))).toMatch(
    'Mon 2099-01-05 09:00 EST (14:00 UTC, in',
  );
  expect(render(fullTime('2099-01-05T02:00:00Z', 'America/New_York'))).toMatch(
    '21:00 EST (Mon 2099-01-05 02:00 UTC, in',
  );
});

test('zone data from before last year is called old', () => {
  const statuses = ['2027a', '2026c', '2025b', undefined].map(
    (release) => checkZoneData(release, new Date('2027-06-01')).status,
  );
  expect(statuses).toEqual(['ok', 'ok', 'warning', 'warning']);
});
