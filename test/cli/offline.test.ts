import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { version } from '../../package.json';
import { tempFolder } from '../support/folders';
import { runGit } from '../support/git';
import { CLI, cleanEnv, runCli } from '../support/stack';
import { launchOnTerminal, recipeFile, shell } from './helpers';

const env = cleanEnv();
const cli = (args: string[], more = {}, options = {}) => runCli(args, { ...env, ...more }, options);
const json = async (args: string[], more = {}) => {
  const { code, stdout } = await cli([...args, '--json'], more);
  return { code, body: JSON.parse(stdout) };
};

describe('next', () => {
  const args = [
    'next',
    '30 2 * * *',
    '--timezone',
    'america/new_york',
    '--after',
    '2027-03-13T00:00:00Z',
    '--count',
    '2',
  ];

  test('gives instants with --json on either side, and words and both clocks without', async () => {
    const [before, after, human] = await Promise.all([cli(['--json', ...args]), json(args), cli(args)]);
    expect(after.body).toEqual(['2027-03-13T07:30:00.000Z', '2027-03-14T07:00:00.000Z']);
    expect(JSON.parse(before.stdout)).toEqual(after.body);
    expect(human.stdout).toMatch(/02:30.*New_York[^]*Sun 2027-03-14 03:00 EDT {2}2027-03-14T07:00:00Z/);
  });

  test("reads a time with no offset on the schedule's clock, and refuses a date that does not exist", async () => {
    const local = ['next', '0 * * * *', '--timezone', 'Asia/Tokyo', '--count', '1', '--after'];
    expect((await json([...local, '2027-01-01 09:30'], { TZ: 'America/Lima' })).body).toEqual([
      '2027-01-01T01:00:00.000Z',
    ]);
    expect(await json([...local, '2027-02-30'])).toMatchObject({ code: 1, body: { errors: [{ path: 'after' }] } });
  });

  test('a slow reader gets all of a long answer, and one that leaves causes no noise', () => {
    const piped = (reader: string) =>
      execFileSync('bash', ['-o', 'pipefail', '-c', `node "$0" next '* * * * *' --count 9000 2>&1 | ${reader}`, CLI], {
        env,
        encoding: 'utf8',
      });
    expect(piped('(sleep 0.5; wc -l)').trim()).toBe('9002');
    expect(piped('head -n 1')).toMatch(/^Every minute.*\n$/);
  });

  test('colour is for a terminal without NO_COLOR', async () => {
    const runs = [launchOnTerminal(args, env), launchOnTerminal(args, { ...env, NO_COLOR: '1' })];
    await Promise.all(runs.map(({ exited }) => exited));
    const outputs = [...runs.map(({ output }) => output()), (await cli(args)).stdout];
    expect(outputs.map((output) => output.includes('\x1b[1m'))).toEqual([true, false, false]);
  });
});

test.each([
  [['next', '61 * * * *'], 1, 'invalid_cron', '61'],
  [['next', '@daily', '--timezone', 'Berlin'], 1, 'unknown_timezone', 'Europe/Berlin'],
  [['validate', 'absent.yaml'], 1, 'not_found', 'no such file'],
  [['validate', '/dev/zero'], 1, 'invalid_recipe', '2 MB'],
  [['validate', '/dev/null'], 1, 'invalid_recipe', 'no "schedules" list'],
  [['list'], 1, 'unavailable', 'matins up'],
  [['next', '0', '9', '*', '*', '*'], 2, 'invalid_input', 'quotes'],
  [['next', '@daily', '--count', 'x'], 2, 'invalid_input', 'whole number'],
  [['lst'], 2, 'invalid_input', 'Did you mean list'],
  [['repo'], 2, 'invalid_input', 'matins repo --help'],
  [['secret', 'set', 'KEY'], 2, 'invalid_input', '--repo'],
])('%j exits %i with %s', async (args, code, problem, words) => {
  const [machine, human] = await Promise.all([json(args), cli(args)]);
  expect(machine).toMatchObject({
    code,
    body: { errors: [{ code: problem, message: expect.stringContaining(words) }] },
  });
  expect(human).toMatchObject({ code, stdout: '', stderr: expect.stringContaining(words) });
  expect(human.stderr).not.toMatch(/^\s+at /m);
});

test.each([[['up']], [['secret', 'set', 'KEY', '--repo', 'local']]])(
  '%j names a MATINS_HOME that is no folder',
  async (args) => {
    const { code, stdout } = await cli([...args, '--json'], { MATINS_HOME: recipeFile([]) }, { input: 'value' });
    expect(code).toBe(1);
    expect(JSON.parse(stdout).errors).toMatchObject([{ code: 'invalid_settings', path: 'MATINS_HOME' }]);
  },
);

test('--version answers in both forms', async () => {
  expect((await cli(['--version'])).stdout).toBe(`${version}\n`);
  expect(await json(['--version'])).toEqual({ code: 0, body: { version } });
});

test('next, validate and --help load no Temporal code', async () => {
  const spy = join(tempFolder(), 'spy.cjs');
  writeFileSync(
    spy,
    `const fs = require('node:fs'), read = fs.readFileSync, files = [];
    fs.readFileSync = (file, ...rest) => (files.push(file), read(file, ...rest));
    process.on('exit', () => console.error(JSON.stringify(files.filter(fs.existsSync))));`,
  );
  const loadsTemporal = async (args: string[]) => {
    const files: string[] = JSON.parse(
      (await cli(args, { NODE_OPTIONS: `--require ${spy}` })).stderr.trim().split('\n').at(-1)!,
    );
    return files.some((file) => /@temporalio|temporal\.api\./.test(file + readFileSync(file, 'latin1')));
  };
  const commands = [['next', '@daily'], ['validate', recipeFile([shell('a')])], ['--help'], ['list']];
  expect(await Promise.all(commands.map(loadsTemporal))).toEqual([false, false, false, true]);
});

describe('validate', () => {
  const six = ['a', 'b', 'c', 'd', 'e', 'f'].map((name) => shell(name));
  function atRoot(schedules: object[]) {
    const folder = tempFolder();
    runGit(folder, ['init', '--quiet']);
    return recipeFile(schedules, folder, 'matins.yaml');
  }

  test('names the file, line and field of every problem', async () => {
    const file = recipeFile([shell('a', 'true', { cron: '* * * * *' }), shell('b', 'fly deploy')]);
    const { code, stderr } = await cli(['validate', file]);
    expect(code).toBe(1);
    expect(stderr).toMatch(
      /recipe.yaml:5: schedules\[0].cron: .*\[too_frequent]\n.*recipe.yaml:\d+: .*\[forbidden_stage]/,
    );
  });

  test("caps a repo's own recipe by the operator's settings, and no applied file", async () => {
    const file = atRoot(six);
    const answers = await Promise.all([
      json(['validate', file]),
      json(['validate', recipeFile(six), '--repo']),
      json(['validate', file], { MATINS_MAX_SCHEDULES: '6' }),
      json(['validate', file, '--apply']),
      json(['validate', recipeFile(six)]),
    ]);
    expect(answers.map(({ body }) => body.as ?? body.errors[0].code)).toEqual([
      'too_many_schedules',
      'too_many_schedules',
      'repo',
      'apply',
      'apply',
    ]);
  });

  test('takes a file for the one use that makes sense of it, and says so', async () => {
    const forRepo = recipeFile([shell('a', '', { stages: [{ name: 's', cmd: 'true', if_changed: ['src/**'] }] })]);
    const forApply = atRoot([shell('a', 'true', { repo: '.' })]);
    expect((await json(['validate', forRepo])).body).toMatchObject({
      as: 'repo',
      warnings: [expect.stringContaining('if_changed')],
    });
    expect((await json(['validate', forApply])).body).toMatchObject({
      as: 'apply',
      warnings: [expect.stringContaining('Remove "repo"')],
    });
  });

  test('warns of a budget that cannot stop its agent', async () => {
    const file = recipeFile([
      shell('a', '', { budget: { runUsd: 1 }, stages: [{ name: 'think', agent: 'codex', prompt: 'Hi' }] }),
    ]);
    expect(await cli(['validate', file])).toMatchObject({ code: 0, stderr: expect.stringContaining('stage "think"') });
  });
});

test('init writes a valid recipe and the schema that it points to, and overwrites nothing', async () => {
  const cwd = tempFolder();
  expect((await cli(['init'], { TZ: 'Asia/Tokyo' }, { cwd })).code).toBe(0);
  const recipe = readFileSync(join(cwd, 'matins.yaml'), 'utf8');
  expect(recipe).toMatch('timezone: Asia/Tokyo');
  const schema = join(cwd, /\$schema=(.*)/.exec(recipe)![1]);
  expect(JSON.parse(readFileSync(schema, 'utf8')).properties).toHaveProperty('schedules');
  expect((await cli(['validate', 'matins.yaml'], {}, { cwd })).code).toBe(0);

  writeFileSync(schema, 'mine');
  expect((await cli(['init'], {}, { cwd })).stderr).toMatch('already_exists');
  expect((await cli(['init', 'other.yaml'], {}, { cwd })).code).toBe(0);
  expect([readFileSync(join(cwd, 'matins.yaml'), 'utf8'), readFileSync(schema, 'utf8')]).toEqual([recipe, 'mine']);
});

test('a secret is read from a pipe or, unseen, from a terminal, and only its name is listed', async () => {
  const stored = (name: string) => readFileSync(join(env.MATINS_HOME, 'secrets/api', name), 'utf8');
  await cli(['secret', 'set', 'PIPED', '--repo', 'api'], {}, { input: '\ufeffpiped-value\r\n' });
  const typing = launchOnTerminal(['secret', 'set', 'TYPED', '--repo', 'api'], env);
  await typing.says(/not shown/);
  typing.child.stdin.write('typed-value\rsecond line\r');
  expect(await typing.exited).toBe(0);
  expect(typing.output()).not.toMatch(/typed-value|second line/);
  expect([stored('PIPED'), stored('TYPED')]).toEqual(['piped-value\n', 'typed-value\nsecond line\n']);

  const binary = await cli(['secret', 'set', 'TYPED', '--repo', 'api'], {}, { input: Buffer.from([0x41, 0xff]) });
  expect(binary).toMatchObject({ code: 1, stderr: expect.stringContaining('base64') });
  await cli(['secret', 'remove', 'PIPED', '--repo', 'api']);
  expect((await json(['secret', 'list'])).body).toEqual([{ repo: 'api', name: 'TYPED' }]);
});

test('doctor makes its local checks with no server, and an unused agent is no problem', async () => {
  const { code, body } = await json(['doctor']);
  expect(code).toBe(1);
  expect(body.filter(({ status }) => status === 'problem')).toMatchObject([
    { name: 'server', fix: expect.stringContaining('matins up') },
  ]);
  expect(body.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['sandbox', 'agent claude', 'disk', 'zone data']),
  );
});

test('the manual names every command', async () => {
  const manual = readFileSync(join(__dirname, '../../docs/cli.md'), 'utf8');
  const commands = [...(await cli(['--help'])).stdout.matchAll(/^ {2}([a-z]+) /gm)].map(([, name]) => name);
  expect(commands.length).toBeGreaterThan(25);
  expect(commands.filter((name) => !manual.includes(`\`${name}`))).toEqual([]);
});
