import { removeStage, renameStage } from '../../src/web/form/draft';
import { successRate } from '../../src/text/figures';
import { clock, following, plainText, spend, withClocks } from '../../src/web/format';

test.each([
  ['\x1b[1;31mred\x1b[0m\r\n', 'red\n'],
  ['\x1b]8;;http://localhost\x1b\\link\x1b]8;;\x07', 'link'],
  ['10%\r50%\r100%\ndone', '100%\ndone'],
  ['half an escape \x1b[3', 'half an escape '],
  ['\x1b(Bcafé\t<b>\x07', 'café\t<b>'],
])('the log %j reads as %j', (output, text) => {
  expect(plainText(output)).toBe(text);
});

test('rounding never hides a failure, a success or an unknown cost', () => {
  expect([null, 0, 0.001, 0.999, 1].map(successRate)).toEqual(['no result yet', '0%', '1%', '99%', '100%']);
  expect([0, 1.5].map((costUsd) => spend({ costUsd, runsOfUnknownCost: 1 }))).toEqual(['unknown', '$1.50+']);
});

test('renaming or removing a stage keeps the order of the others', () => {
  const stages = [{ name: 'a' }, { name: 'b', needs: ['a'] }, { name: 'c', needs: ['b'] }];
  expect(renameStage(stages, 1, 'x')).toEqual([
    { name: 'a' },
    { name: 'x', needs: ['a'] },
    { name: 'c', needs: ['x'] },
  ]);
  expect(renameStage(stages, 1, 'a')).toEqual(stages);
  expect(removeStage(stages, 1)).toEqual([{ name: 'a' }, { name: 'c', needs: ['a'] }]);
});

test("a message's instants are shown as the page's other times, and its run ids stay whole", () => {
  const instant = '2031-01-04T14:00:00Z';
  expect(withClocks(`Due at ${instant}, as api/deps@${instant}.`)).toBe(
    `Due at ${clock(instant)}, as api/deps@${instant}.`,
  );
  expect(clock(instant)).toContain('2031');
});

test("after a link to its subject, a message has neither the subject nor a reason's code", () => {
  expect(following('r1', 'r1 failed (timeout). It took too long.')).toBe('failed. It took too long.');
  expect(following('r1', 'timeout: It took too long.')).toBe('It took too long.');
});
