import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { parse } from 'yaml';
import { MAX_RECIPE_BYTES } from '../../src/recipe/files';
import { starterRecipe } from '../../src/recipe/starter';
import { codes, IN_REPO, read, readAll, schedule, withPolicy, withStage } from './support';

const team = readFileSync('test/fixtures/recipes/team.yaml', 'utf8');
const stageText = (...lines) =>
  ['schedules:', '  - name: job', '    cron: 0 9 * * *', '    stages:', '      - name: a']
    .concat(lines.map((line) => `        ${line}`))
    .join('\n');

test("a repo's recipes are adopted as they are, and their CI stages are left alone", () => {
  expect(read(team, IN_REPO).definitions.map(({ id }) => id)).toEqual(['api/dependency-upgrades', 'api/uptime']);
  const json = readFileSync('test/fixtures/recipes/slipstream.json', 'utf8').replace('npm test', 'fly deploy');
  expect(read(json, IN_REPO)).toMatchObject({
    problems: [],
    definitions: [{ id: 'api/link-check', scope: 'api', tenant: 'acme', schedule: { repo: IN_REPO.repo.url } }],
  });
  expect(read(json, { ...IN_REPO, tenant: 'other' }).definitions[0].tenant).toBe('other');
});

const reversed = (_, value) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).reverse()) : value;

test.each([
  ['a BOM', `\ufeff${team}`],
  ['CRLF', team.replaceAll('\n', '\r\n')],
  ['comments and a document marker', `# ours\n---\n${team.replace('npm ci', 'npm ci # clean')}`],
  ['single values for lists', team.replace(/\[(\w+)\]/g, '$1')],
  ['other letter cases', team.replace('Europe/Berlin', 'europe/berlin').replace('claude', 'Claude')],
  ['tabbed JSON with reversed keys', JSON.stringify(parse(team), reversed, '\t')],
  ['a merge', `$schema: s.json\nx-a: &a { name: other, cmd: npm ci }\n${team.replace('cmd: npm ci', '<<: *a')}`],
])('%s changes nothing, down to the order of keys', (_, text) => {
  expect(JSON.stringify(read(text))).toBe(JSON.stringify(read(team)));
});

test('values are the text that was written', () => {
  const text = stageText('cmd: true', 'gate: yes', 'env: { V: 1.10, ID: 007, gate: on, N: null, E: , U: Grüße 朝 }');
  expect(read(text.replace('job', '2027')).definitions[0].schedule).toMatchObject({
    name: '2027',
    stages: [{ cmd: 'true', gate: true, env: { V: '1.10', ID: '007', gate: 'on', N: 'null', E: '', U: 'Grüße 朝' } }],
  });
});

test.each([
  [['agent: claude', "prompt: Don't stop # it's ours"], { prompt: "Don't stop" }],
  [['agent: claude', 'prompt: "Fix #12" #ours'], { prompt: 'Fix #12' }],
  [['agent: claude', 'prompt: Fix it', '#model: big'], { prompt: 'Fix it' }],
  [[`cmd: echo "it's" \\' #don't`], { cmd: `echo "it's" \\'` }],
])('a comment after %j is only a comment', (lines, stage) => {
  expect(read(stageText(...lines)).definitions[0].schedule.stages).toMatchObject([stage]);
});

test.each([
  [team.replace('"*/5 * * * *"', '*/5 * * * *'), 19, /quote it/i],
  [team.replace('"*/5 * * * *"', '* * * * *'), 19, /quote it/i],
  [team.replace('"*/5 * * * *"', '@daily'), 19, /quote it/i],
  [stageText('cmd: ! grep -q TODO notes'), 6, /quote it/i],
  [stageText('cmd: echo note: done'), 6, /quote it/i],
  [stageText('cmd: [ -f ready ]'), 6, /in quotes/],
  [stageText('cmd: a', 'if_changed: [*.md]'), 7, /quote it/i],
  [stageText('agent: claude', 'prompt: Fix issue #12, then stop'), 7, /drops "#12, then stop"/],
  [stageText('cmd: grep "a # b" notes'), 6, /drops "# b/],
  [stageText('cmd: "$HOME/check" --all'), 6, /starts with a quote/],
  [stageText('cmd:', '  - npm ci', '  - npm test'), 6, /several lines/],
  [stageText('cmd: a', "gate: 'true'"), 7, /just true, with no quotes/],
  [stageText('agent: aider', 'prompt: Hi'), 6, /as a "cmd"/],
  [stageText('cmd: a', 'cmd: b'), 7, /already set on line 6/],
  [stageText('cmd: a', 'timeout: 30'), 7, /needs a unit/],
  [stageText('cmd: a', 'ifChanged: [a]'), 7, /Did you mean "if_changed"/],
  [stageText('command: a'), 6, /Did you mean "cmd"/],
  [stageText('cmd:'), 6, /is empty/],
  [stageText('cmd: "a\\0"'), 6, /NUL/],
  [team.replace('    timezone', '\ttimezone'), 4, /tab/],
  [team.replace('name: uptime', 'name:\u00a0uptime'), 18, /no-break/],
  [`\`\`\`yaml\n${team}`, 1, /fence/],
  ['{\n// ours\n"schedules": []\n}', 2, /no comments/],
  [`${team}---\n${team}`, 24, /one YAML document/],
  [Buffer.from(`\ufeff${team}`, 'utf16le').toString(), 1, /UTF-16/],
  [Buffer.from(stageText('cmd: echo Grüße'), 'latin1').toString(), 6, /as UTF-8/],
  ['schedule: []', 1, /Did you mean "schedules"/],
  ['', 1, /no "schedules"/],
  ['stages: []', 1, /no "schedules"/],
  ['#'.repeat(MAX_RECIPE_BYTES + 1), 1, /2 MiB/],
  ['['.repeat(500_000), 1, /tokens/],
  ['x-a: &a [*a]', 1, /holds itself/],
])('slip %# is one problem, with its line and cause', (text, line, message) => {
  expect(read(text).problems).toMatchObject([
    { code: 'invalid_recipe', line, message: expect.stringMatching(message) },
  ]);
});

test('aliases are limited by what they expand to, not by how often they are used', () => {
  const layers = Array.from({ length: 9 }, (_, n) => `x-${n + 1}: &a${n + 1} [${Array(9).fill(`*a${n}`).join()}]`);
  expect(read(['x-0: &a0 [a]', ...layers].join('\n')).problems[0].message).toContain('aliases expanded');

  const entries = Array.from({ length: 1000 }, (_, n) => `  - { <<: *usual, name: job-${n} }`);
  const usual = 'x-usual: &usual { cron: 0 9 * * *, timezone: Europe/Berlin, stages: [{ name: a, cmd: b }] }';
  expect(read([usual, 'schedules:', ...entries].join('\n')).definitions).toHaveLength(1000);
});

test('every problem comes at once with its place, and sound schedules are still defined', () => {
  const text = team
    .replace('0 6 *', '0 25 *')
    .replace('Berlin', 'Berln')
    .replace('cmd: npm ci', 'cmd: npm publish')
    .replace('[install]', '[instal]')
    .replace('agent: claude', 'agent: 7');
  const { definitions, problems } = read(text);
  expect(problems.map(({ line, path, code }) => `${line} ${path} ${code}`)).toEqual([
    '3 schedules[0].cron invalid_cron',
    '4 schedules[0].timezone unknown_timezone',
    '7 schedules[0].stages[0].cmd forbidden_stage',
    '9 schedules[0].stages[1].needs unknown_stage',
    '10 schedules[0].stages[1].agent invalid_recipe',
  ]);
  expect(problems[4]).toMatchObject({ file: '/team/matins.yaml', schedule: 'dependency-upgrades' });
  expect(definitions.map(({ id }) => id)).toEqual(['local/uptime']);
  expect(read(stageText('cmd: a', 'cmd: b')).definitions).toEqual([]);
});

test('a flood of problems is cut short, and says so', () => {
  const { problems } = readAll(Array(250).fill('job'));
  expect(problems).toHaveLength(201);
  expect(problems[200].message).toContain('50 more');
});

test("the cap is on a repo's recipe only, and belongs to no one schedule", () => {
  const six = 'a b c d e f'.split(' ').map((name) => schedule({ name }));
  const { problems } = readAll(six, IN_REPO);
  expect(problems).toMatchObject([{ code: 'too_many_schedules', path: 'schedules' }]);
  expect(problems[0]).not.toHaveProperty('schedule');
  expect(codes(readAll(six))).toEqual([]);
  expect(codes(readAll(six, { ...IN_REPO, ...withPolicy({ maxSchedules: 6 }) }))).toEqual([]);
});

test.each([
  ['', IN_REPO],
  ['stages: [{ name: ship, deploy: !ref prod }]', IN_REPO],
  ['schedules: []', {}],
  ['schedules:\n  # - name: old', {}],
])('%j declares nothing', (text, options) => expect(read(text, options)).toEqual({ definitions: [], problems: [] }));

test('the starter is valid, and so is its example once uncommented', () => {
  const starter = starterRecipe({ timezone: 'Asia/Tokyo', schemaPath: './schema.json' });
  expect(starter).toContain('$schema=./schema.json');
  expect(read(starter, IN_REPO)).toMatchObject({ problems: [], definitions: [{ id: 'api/hello' }] });
  const { problems, definitions } = read(starter.replace(/^ {2}# (?=[- ])/gm, '  '));
  expect(problems).toEqual([]);
  expect(definitions[1].id).toBe('team/upgrade-deps');
});

test('no damage to the text and no value in any field makes it throw', () => {
  const damaged = fc
    .tuple(fc.nat(team.length), fc.nat(9), fc.string({ unit: fc.constantFrom(...'*&!:-[]{}"\n\t <?|a1'.split('')) }))
    .map(([at, cut, inserted]) => team.slice(0, at) + inserted + team.slice(at + cut));
  const keys = 'name cron at timezone repo spread publish budget stages needs env secrets agent when resources cmd';
  const odd = fc.dictionary(fc.constantFrom(...keys.split(' ')), fc.jsonValue({ maxDepth: 2 }), { maxKeys: 3 });
  const mistyped = odd.map((fields) => JSON.stringify({ schedules: [schedule(fields), withStage(fields)] }));
  fc.assert(
    fc.property(fc.oneof(damaged, mistyped), (text) => read(text).problems.every(({ line }) => line >= 1)),
    { seed: 3, numRuns: Number(process.env.RUNS ?? 400) },
  );
});
