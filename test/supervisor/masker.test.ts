import fc from 'fast-check';
import { Masker, maskText } from '../../src/supervisor/masker';

const SECRET = 'pä$$ "word"/with+odd&marks?~~';
const base64 = (text) => Buffer.from(text).toString('base64');

test.each([
  ['as it is', SECRET],
  ['in JSON', JSON.stringify(SECRET).slice(1, -1)],
  ['in ASCII JSON', JSON.stringify(SECRET).slice(1, -1).replace('ä', '\\u00e4')],
  ['in a URL', encodeURIComponent(SECRET)],
  ['in a form', new URLSearchParams({ a: SECRET }).toString().slice(2)],
  ['in base64', base64(SECRET)],
  ['echoed into base64', base64(`${SECRET}\n`)],
])('a secret is masked %s', (_, form) => {
  expect(maskText(`<${form}>`, [SECRET])).toBe('<***>');
});

test.each(['a:', 'ab:', 'abc:'])('a secret is masked in the base64 of a text that starts with %s', (user) => {
  expect(maskText(base64(`${user}${SECRET}!`), [SECRET])).toMatch(/^.{3,6}\*\*\*.{0,6}$/);
});

test('a long secret is masked in wrapped base64, and the lines of one are masked each', () => {
  const long = Array.from({ length: 40 }, (_, index) => index).join('-');
  expect(maskText(base64(long).replace(/.{76}/g, '$&\n'), [long])).toBe('***\n***');
  const key = 'first line of key\nsecond line of key\n';
  expect(maskText(key, [key])).toBe('***\n');
  expect(maskText('> first line of key\r\n> second line of key', [key])).toBe('> ***\r\n> ***');
});

test('secrets that overlap leave no part showing, and an empty one masks nothing', () => {
  expect(maskText('-abcdef-', ['abcd', 'cdef', '', ' '])).toBe('-***-');
});

test('only what could begin a secret is held back', () => {
  const masker = new Masker(['secret']);
  expect(String(masker.write(Buffer.from('one\0 sec')))).toBe('one\0 ');
  expect(String(masker.write(Buffer.from('ond\n')))).toBe('second\n');
});

test('however a stream is cut, exactly the bytes of its secrets are hidden', () => {
  const text = (minLength, maxLength) => fc.string({ unit: fc.constantFrom('a', 'b', 'é'), minLength, maxLength });
  const holds = (secrets, whole, cuts) => {
    const masker = new Masker(secrets);
    const bytes = Buffer.from(whole);
    const edges = [0, ...cuts.sort((a, b) => a - b), bytes.length];
    const pieces = edges.slice(1).map((end, index) => masker.write(bytes.subarray(edges[index], end)));
    const masked = String(Buffer.concat([...pieces, masker.end()]));
    const inSecret = (at) =>
      secrets.some((s) => s.split('').some((_, back) => back <= at && whole.startsWith(s, at - back)));
    expect(masked).toBe(maskText(whole, secrets));
    expect(masked.replaceAll('*', '')).toBe(whole.replace(/./g, (unit, at) => (inSecret(at) ? '' : unit)));
  };
  const secrets = fc.array(text(1, 5), { maxLength: 3 });
  fc.assert(fc.property(secrets, text(10, 40), fc.array(fc.nat(30)), holds), { seed: 4, numRuns: 500 });
});
