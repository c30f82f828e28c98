import { homedir } from 'node:os';
import { z } from 'zod';
import { defineSchedule, isDefinition } from '../../src/recipe/check';
import { recipeJsonSchema } from '../../src/recipe/json-schema';
import { normalizeRepoUrl, repoShortName } from '../../src/recipe/repo-name';
import { scheduleSchema } from '../../src/recipe/schema';
import { AGENT, codes, IN_REPO, OPTIONS, readAll, schedule, withPolicy, withStage } from './support';

const MINUTE = 60_000;
const define = (input, options = {}) => defineSchedule(input, { ...OPTIONS, baseFolder: '/team', ...options });
const shell = (name, needs) => ({ name, cmd: 'true', needs });
const agent = (fields, rest = {}) => schedule({ stages: [{ ...AGENT, ...fields }], ...rest });

test.each([
  ['too_frequent', 'cron', '09:00 and 09:05', agent({}, { cron: '0,5 9 * * *' })],
  ['too_frequent', 'cron', '4m apart', schedule({ cron: '*/7 * * * *' })],
  ['too_frequent', 'cron', 'cooldown', agent({ cooldown: '14m' }, { cron: '*/5 * * * *' })],
  ['invalid_cron', 'cron', 'skip every', schedule({ cron: '* 2 * 3 SUN#2', timezone: 'America/New_York' })],
  ['invalid_cron', 'cron', 'space inside a list', schedule({ cron: '0 9 * * 1, 3' })],
  ['unknown_stage', 'stages[1].needs', 'as a list', schedule({ stages: [shell('a'), shell('b', 'a, c')] })],
  ['duplicate_name', 'stages[1].name', '"A"', schedule({ stages: [shell('a'), shell('A')] })],
  ['duplicate_name', 'repo[1]', '"api"', schedule({ repo: ['/a/api', 'git@example.com:b/API.git'] })],
  ['unknown_stage', 'stages[1].needs', 'mean "build"', schedule({ stages: [shell('build'), shell('b', 'biuld')] })],
  ['stage_cycle', 'stages[0].needs', 'a needs b needs a', schedule({ stages: [shell('a', 'b'), shell('b', 'a')] })],
  ['stage_cycle', 'stages[0].needs', 'a needs a', withStage({ needs: 'a' })],
  ['forbidden_stage', 'stages[0].roll', 'deploy', schedule({ stages: [{ name: 'a', roll: { app: 'web' } }] })],
  ...[
    ['name', 'lower-case', schedule({ name: 'Job' })],
    ['name', 'missing', schedule({ name: undefined })],
    ['at', 'not both', schedule({ at: '2027-01-04T09:00Z' })],
    ['at', 'ISO', schedule({ cron: undefined, at: '2027-02-30T09:00' })],
    ['at', 'ISO', schedule({ cron: undefined, at: '2027-02-03' })],
    ['timeout', 'ceiling', schedule({ timeout: '7h' })],
    ['grace', '7d', schedule({ grace: '8d' })],
    ['queueTimeout', 'unit', schedule({ queueTimeout: 60 })],
    ['spread', 'under 1h', schedule({ cron: '@hourly', spread: '60m' })],
    ['publish', 'checkout', schedule({ publish: {} })],
    ['budget.runUsd', 'above 0', schedule({ budget: { runUsd: 0 } })],
    ['budget.runUsd', 'just 5,', schedule({ budget: { runUsd: '$5' } })],
    ['publish.paths', 'list as [a, b]', schedule({ repo: '/a', publish: { paths: 'src/**, docs/**' } })],
    ['stages[0].if_changed[0]', '{a,b}', { ...withStage({ if_changed: ['*.{ts, js}'] }), repo: '/a' }],
    ['budget.monthUsd', 'no agent would ever start', schedule({ budget: { runUsd: 5, monthUsd: 2 } })],
    ['budget.runUSD', 'mean "runUsd"', schedule({ budget: { runUSD: 1 } })],
    ['repo', 'token', schedule({ repo: 'https://abc@example.com/a' })],
    ['stages', 'empty', schedule({ stages: [] })],
    ['stages', 'limit is 50', schedule({ stages: Array(51).fill(AGENT) })],
    ['stages[0].name', 'stage name', withStage({ name: '../a' })],
    ['stages[0].timeout', 'ceiling', withStage({ timeout: '1d' })],
    ['stages[0].if_changed', 'checkout', withStage({ if_changed: 'docs/**' })],
    ['stages[0].when', '"needs"', withStage({ when: 'failed' })],
    ['stages[0].agent', 'not both', withStage({ agent: 'codex' })],
    ['stages[0].model', 'agent stages', withStage({ model: 'big' })],
    ['stages[0].env.MATINS_HOME', 'reserved', withStage({ env: { MATINS_HOME: '/' } })],
    ['stages[0].env.A', 'both', withStage({ env: { A: 'a' }, secrets: 'A' })],
    ['stages[0].secrets[0]', 'variable name', withStage({ secrets: ['A-B'] })],
    ['stages[0].gate', 'Only a "cmd"', agent({ gate: true })],
    ['stages[0].model', 'option', agent({ model: '--yolo' })],
    ['stages[0].prompt', 'limit is 64000', agent({ prompt: 'a'.repeat(64_001) })],
    ['stages[0]', 'Add one', agent({ prompt: undefined })],
    ['stages[0].promptFile', 'checkout', agent({ prompt: undefined, promptFile: 'a.md' })],
    ['stages[0].promptFile', 'inside', agent({ prompt: undefined, promptFile: 'a/../../b' }, { repo: '/a' })],
    ['stages[0].promptFile', 'inside', agent({ prompt: undefined, promptFile: '/etc/motd' }, { repo: '/a' })],
  ].map((row) => ['invalid_recipe', ...row]),
])('%s at %s says %s, from a file and from the SDK', (code, path, text, input) => {
  const message = expect.stringContaining(text);
  expect(readAll([input])).toMatchObject({
    definitions: [],
    problems: [{ code, message, path: `schedules[0].${path}` }],
  });
  expect(() => define(input)).toThrow(expect.objectContaining({ errors: [{ code, message, path }] }));
});

test('a definition too large for workflow history is refused', () => {
  const stages = ['a', 'b'].map((name) => ({ ...AGENT, name, prompt: '朝'.repeat(40_000) }));
  expect(() => define(schedule({ stages }))).toThrow('the limit is 200000');
});

test.each([
  [schedule({ cron: '*/5 * * * *' }), {}, 10, 6],
  [agent({}, { cron: '*/15 * * * *' }), {}, 60, 60],
  [agent({ cooldown: '15m' }, { cron: '*/5 * * * *' }), {}, 10, 60],
  [agent({}, { cron: '* * * * *' }), { minIntervalMs: MINUTE, maxTimeoutMs: 20 * MINUTE }, 60, 20],
  [schedule({ grace: '2h', timeout: '1h30m' }), {}, 120, 90],
])('limits %# are filled in', (input, policy, grace, timeout) => {
  const limits = { graceMs: grace * MINUTE, timeoutMs: timeout * MINUTE, queueTimeoutMs: 360 * MINUTE, offsetMs: 0 };
  expect(define(input, withPolicy(policy))[0].limits).toEqual(limits);
});

test('a clock change alone is not too frequent', () => {
  // On 14 March these fire at 03:00 and 03:05.
  const input = agent({}, { cron: '5 2,3 * * *', timezone: 'America/New_York' });
  expect(codes(readAll([input], { now: Date.parse('2027-03-13') }))).toEqual([]);
});

test.each([
  ['2020-01-06 09:00', '2020-01-06T08:00:00.000Z'],
  ['2027-07-05T09:00:30-04:00', '2027-07-05T13:00:30.000Z'],
  ['2027-03-28T02:30', '2027-03-28T01:00:00.000Z'],
  ['2027-10-31T02:30', '2027-10-31T00:30:00.000Z'],
])('at %s in Berlin is %s', (at, instant) => {
  expect(define(schedule({ cron: undefined, at, timezone: 'Europe/Berlin' }))[0].schedule.at).toBe(instant);
});

test('a list of repos makes one automation each, with an offset of its own', () => {
  const repo = ['../api', '~/src/web/', 'git@example.com:acme/Docs.git'];
  const { definitions } = readAll([schedule({ repo, spread: '1h' })]);
  expect(definitions.map(({ id, schedule }) => [id, schedule.repo])).toEqual([
    ['api/job', '/api'],
    ['web/job', `${homedir()}/src/web`],
    ['docs/job', repo[2]],
  ]);
  expect(new Set(definitions.map(({ limits }) => limits.offsetMs)).size).toBe(3);
});

test("a name is unique within its scope, and a repo's recipe cannot point elsewhere", () => {
  expect(codes(readAll([schedule(), schedule({ repo: '/api' })]))).toEqual([]);
  expect(codes(readAll([schedule(), schedule()]))).toEqual(['duplicate_name']);
  expect(readAll([schedule({ repo: '/other' })], IN_REPO).problems).toMatchObject([{ path: 'schedules[0].repo' }]);
});

test.each([
  'fly deploy',
  'npm test && FLY_APP=web /usr/bin/flyctl deploy --remote-only',
  'kubectl -n prod rollout restart deploy/web',
  'terraform -chdir=infra \\\n  apply -auto-approve',
  'npm publish --dry-run; npm publish',
  'npm publish --dry-run=false',
  'if true; then sudo gh pr merge 1; fi',
  'bash -ec "npx --yes wrangler@3 deploy"',
  'echo "$(npm publish)"',
  'sudo -u deploy kubectl rollout restart deploy/web',
  'timeout -s KILL 1.5m fly deploy',
  '> log 2>errors command npm publish',
  'eval "npm publish"',
  'python3 -m twine upload dist/*',
  'docker buildx build --push .',
  'cat <<END\nhi\nEND\npnpm exec vercel --prod',
])('%j is forbidden', (cmd) => expect(codes(readAll([withStage({ cmd })]))).toEqual(['forbidden_stage']));

test.each([
  'terraform plan -out apply',
  'npm publish --dry-run',
  'kubectl rollout status deploy/web',
  'kubectl get deploy',
  'npm run deploy-check',
  'gh pr list --search merge',
  'grep -r "a; npm publish" docs # then; fly deploy',
  'echo fly deploy',
  'sudo -n echo fly deploy',
  'command -v fly',
  'docker build .',
  'cat <<END\nnpm publish\nEND',
])('%j is allowed', (cmd) => expect(codes(readAll([withStage({ cmd })]))).toEqual([]));

test.each([
  [withStage({ cmd: 'psql -h PROD.internal' }), ['forbidden_stage']],
  [withStage({ env: { HOST: 'db-prod' } }), ['forbidden_stage']],
  [agent({ prompt: 'Look at prod.' }), ['forbidden_stage']],
  [agent({ prompt: 'Never run npm publish on the product.' }), []],
])('protected target %# is matched as a whole word', (input, expected) => {
  expect(codes(readAll([input], withPolicy({ protectedTargets: ['prod', 'a(b'] })))).toEqual(expected);
});

test.each([
  ['https://example.com/acme/My.Api.git/', 'my.api'],
  ['ssh://git@example.com:2222/acme/api', 'api'],
  ['example.com:api.git', 'api'],
  ['/srv/Café Menu/.git', 'cafe-menu'],
  ['/srv/.github', 'github'],
  ['/srv/朝', expect.stringMatching(/^repo-[0-9a-f]{8}$/)],
])('the short name of %s', (url, name) => expect(repoShortName(normalizeRepoUrl(url, '/'))).toEqual(name));

test.each([
  '--upload-pack=x',
  'ssh://-oProxyCommand=x/a',
  'git@-x:a',
  'ext::sh -c x',
  'ftp://example.com/a',
  '/a\n/b',
  '',
  '/srv/local.git',
  'https://me:hunter2@example.com/a',
  'https://hunter2@example.com/a',
  'https://example.com/a?token=hunter2',
  'ssh://me:hunter2@example.com/a',
  'me:hunter2@example.com:a',
])('the repo %j is refused without repeating a credential', (url) => {
  const refusal = expect.objectContaining({ code: 'invalid_input', message: expect.not.stringContaining('hunter2') });
  expect(() => repoShortName(normalizeRepoUrl(url, '/'))).toThrow(refusal);
});

describe('a definition', () => {
  const stages = [withStage({ env: { B: 1, A: true }, if_changed: 'a/**' }).stages[0], { ...AGENT, needs: 'a' }];
  const input = schedule({ stages, repo: 'api', timezone: 'asia/tokyo', publish: { paths: 'a/**' }, spread: '5m' });
  const [definition] = define({ ...input, deduplicationKey: 'k' }, { tenant: 'acme' });

  test('holds a schedule that is valid input again', () => {
    expect(definition).toMatchObject({ id: 'api/job', tenant: 'acme', deduplicationKey: 'k' });
    expect(definition.schedule.stages[0].env).toEqual({ A: 'true', B: '1' });
    const [again] = define(definition.schedule, { baseFolder: '/elsewhere' });
    expect(JSON.stringify(again.schedule)).toBe(JSON.stringify(definition.schedule));
    expect(isDefinition(definition)).toBe(true);
  });

  test.each([{ id: 'api/other' }, { limits: {} }, { owner: { kind: 'file' } }, { schedule: null }])(
    'is no longer one with %j',
    (change) => expect(isDefinition({ ...definition, ...change })).toBe(false),
  );

  test.each([{ cron: 'x' }, { timezone: 'Mars' }, { repo: '-x' }, { stages }, { stages: [shell('a', ['a'])] }])(
    'is no longer one with schedule change %#',
    (change) => expect(isDefinition({ ...definition, schedule: { ...definition.schedule, ...change } })).toBe(false),
  );
});

test('the JSON Schema describes every field, refuses unknown keys and allows x- keys', () => {
  const recipe = recipeJsonSchema();
  const entry = recipe.properties.schedules.items;
  for (const { properties, additionalProperties } of [recipe, entry, entry.properties.stages.items]) {
    expect(Object.keys(properties).filter((key) => !properties[key].description)).toEqual([]);
    expect(additionalProperties).toBe(false);
  }
  expect(recipe.patternProperties).toHaveProperty('^x-');
  expect(z.toJSONSchema(scheduleSchema).required).toEqual(['name', 'stages']);
});
