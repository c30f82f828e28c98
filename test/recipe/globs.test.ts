import { matchesAny } from '../../src/recipe/globs';

test.each([
  [['docs'], 'docs/deep/a.md', true],
  [['./docs/'], 'docs/.hidden', true],
  [['docs'], 'docs-old/a.md', false],
  [['docs/*'], 'docs/deep/a.md', false],
  [['!docs'], 'docs/a.md', false],
  [['!docs'], 'src/a.ts', true],
  [['src', '!src/generated/'], 'src/generated/a.ts', false],
  [['**/*.md'], 'line\nbreak/a.md', true],
])('if_changed %j on %j gives %s', (globs, file, expected) => {
  expect(matchesAny(globs, [file])).toBe(expected);
});
