import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { settingNames, variableOf } from '../../src/host/settings';
import { DEFAULT_POLICY } from '../../src/protocol/definition';
import { readRecipe } from '../../src/recipe/read';

const ROOT = join(__dirname, '../..');
const manual = readdirSync(join(ROOT, 'docs'))
  .filter((file) => file.endsWith('.md'))
  .map((file) => `docs/${file}`);
const pages = ['README.md', 'examples/README.md', ...manual];
const read = (page: string) => readFileSync(join(ROOT, page), 'utf8');

test('every recipe that the docs show is valid', () => {
  const recipes = pages.flatMap((page) =>
    [...read(page).matchAll(/```yaml\n([^]*?)```/g)]
      .filter(([, text]) => text.includes('schedules:'))
      .map(([, text]) => ({ page, text })),
  );
  expect(recipes.length).toBeGreaterThan(4);
  const problems = recipes.flatMap(({ page, text }) => {
    const options = { file: page, policy: DEFAULT_POLICY, now: Date.now() };
    const reading = /^\s+repo:/m.test(text)
      ? ({ owner: { kind: 'file', source: join(ROOT, page) } } as const)
      : ({ owner: { kind: 'repo', source: 'api' }, repo: { name: 'api', url: '/srv/api.git' } } as const);
    return readRecipe(text, { ...options, ...reading }).problems;
  });
  expect(problems).toEqual([]);
});

test('every link between pages leads somewhere, and the README lists every page', () => {
  const anchors = (file: string) =>
    [...read(file).matchAll(/^#+ (.*)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!http)([^)#]*)(?:#([^)]*))?\)/g)]
      .filter(([, path, anchor]) => {
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(join(ROOT, target)) || (anchor && !anchors(target).includes(anchor));
      })
      .map(([link]) => `${page} ${link}`),
  );
  expect(broken).toEqual([]);
  expect(manual.filter((page) => !read('README.md').includes(`(${page})`))).toEqual([]);
});

test('every setting is documented', () => {
  const documented = [...read('docs/settings.md').matchAll(/^\| `(\w+)` +\| `(\w+)`/gm)].map(
    ([, name, variable]) => `${name} ${variable}`,
  );
  expect(documented.sort()).toEqual(
    settingNames()
      .map((name) => `${name} ${variableOf(name)}`)
      .sort(),
  );
});
