// Installs the package outside the checkout and uses it as a stranger would. `--git` installs HEAD from a git URL.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';

const checkout = resolve(import.meta.dirname, '..');
const scratch = mkdtempSync(join(tmpdir(), 'matins-package-'));
const project = join(scratch, 'project');
const bin = join(project, 'node_modules/.bin/matins');
// Without what `npm run` adds, by which the checkout's own packages could stand in for missing ones.
const PATH = [
  dirname(process.execPath),
  ...process.env.PATH.split(':').filter((folder) => !folder.startsWith(checkout)),
];
const env = {
  PATH: PATH.join(':'),
  HOME: scratch,
  MATINS_HOME: join(scratch, 'home'),
  XDG_CACHE_HOME: process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'),
};

const run = (program, args, options) =>
  execFileSync(program, args, { cwd: project, env, encoding: 'utf8', timeout: 600_000, ...options });
const npm = (args, cwd = project) => run('npm', args, { cwd, env: { ...process.env, PATH: env.PATH } });
const matins = (...args) => JSON.parse(run(bin, [...args, '--json']));
const write = (name, text) => writeFileSync(join(project, name), text);

function pack() {
  const output = npm(['pack', '--silent', '--pack-destination', scratch], checkout);
  return join(scratch, output.trim().split('\n').at(-1));
}

function install() {
  mkdirSync(project);
  write('package.json', '{ "private": true }');
  const source = process.argv.includes('--git') ? `git+${pathToFileURL(checkout).href}` : pack();
  npm(['install', '--no-audit', '--no-fund', '--prefer-offline', source]);
  const { version } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'));
  assert.equal(run(bin, ['--version']).trim(), version);
}

async function fireOnSchedule() {
  const at = new Date(Math.ceil(Date.now() / 1000 + 10) * 1000).toISOString();
  write('hello.yaml', `schedules:\n- { name: hello, at: "${at}", stages: [{ name: greet, cmd: echo installed }] }\n`);
  matins('apply', 'hello.yaml');
  let record;
  for (const giveUpAt = Date.now() + 60_000; !record?.finishedAt && Date.now() < giveUpAt; await sleep(500)) {
    [record] = matins('runs', 'hello');
  }
  assert.deepEqual([record?.trigger, record?.status, record?.dueAt], ['schedule', 'succeeded', at]);
  assert.match(run(bin, ['logs', record.id]), /installed/);
}

async function fetchDashboard(url) {
  const headers = { authorization: `Bearer ${readFileSync(join(env.MATINS_HOME, 'token'), 'utf8').trim()}` };
  const get = async (path) => {
    const response = await fetch(new URL(path, url), { headers });
    assert.equal(response.status, 200, path);
    return { type: response.headers.get('content-type'), text: await response.text() };
  };
  const assets = [...(await get('/')).text.matchAll(/(?:src|href)="([^"]+\.(js|css))[^"]*"/g)];
  assert.deepEqual(new Set(assets.map(([, , kind]) => kind)), new Set(['js', 'css']));
  for (const [, path, kind] of assets) assert.match((await get(path)).type, kind === 'js' ? /javascript/ : /css/);
}

function loadSdk() {
  const names = '{ connect, nextFirings, previousFiring, PRESETS, MatinsError }';
  const use = `(async () => {
    const matins = await connect();
    const [{ id }] = await matins.automations.list();
    const refusal = await matins.automations.get('absent').catch((error) => error instanceof MatinsError && error.code);
    await matins.close();
    const [next] = nextFirings(PRESETS.daily, { after: new Date(0), count: 1 });
    const previous = previousFiring(PRESETS.daily, { before: next });
    const loaded = Object.keys(require.cache).flatMap((file) => /@temporalio\\/([\\w-]+)/.exec(file)?.[1] ?? []);
    console.log(JSON.stringify({ id, refusal, next, previous, loaded: [...new Set(loaded)] }));
  })();`;
  const require = `import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);`;
  write('use.mjs', `import ${names} from 'matins'; ${require} ${use}`);
  write('use.cjs', `const ${names} = require('matins'); ${use}`);
  for (const file of ['use.mjs', 'use.cjs']) {
    const { loaded, ...answers } = JSON.parse(run(process.execPath, [file]));
    assert.deepEqual(answers, {
      id: 'local/hello',
      refusal: 'not_found',
      next: '1970-01-01T09:00:00.000Z',
      previous: '1969-12-31T09:00:00.000Z',
    });
    assert.deepEqual(
      loaded.filter((name) => /^(client|worker|core-bridge|workflow|activity)$/.test(name)),
      ['client'],
    );
  }
}

function checkTypes() {
  const consumer = `
    import { connect, nextFirings, type RunRecord } from 'matins';
    export const next: Date[] = nextFirings('@daily', { count: 1 });
    export async function use(): Promise<RunRecord[]> {
      const matins = await connect();
      const { id } = await matins.automations.create({ name: 'a', cron: '@daily', stages: [{ name: 'b', cmd: 'c' }] });
      // @ts-expect-error An automation needs stages.
      await matins.automations.create({ name: 'a', cron: '@daily' });
      // @ts-expect-error No run has this status.
      if ((await matins.runs.get(id)).status === 'fine') return [];
      return matins.runs.list({ automation: id });
    }`;
  const files = ['consumer.mts', 'consumer.cts'];
  for (const file of files) write(file, consumer);
  for (const skipLibCheck of [true, false]) {
    const compilerOptions = { strict: true, noEmit: true, module: 'nodenext', target: 'es2022', skipLibCheck };
    write('tsconfig.json', JSON.stringify({ compilerOptions, files }));
    run(join(checkout, 'node_modules/.bin/tsc'), [], { stdio: 'inherit' });
  }
}

async function step(name, check) {
  await check();
  console.log(`ok  ${name}`);
}

async function whileUp(use) {
  const ports = ['--port', '0', '--temporal-port', '0', '--ui-port', '0'];
  const up = spawn(bin, ['up', ...ports], {
    cwd: project,
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: 600_000,
  });
  const exited = once(up, 'exit');
  try {
    const url = await new Promise((found, fail) => {
      createInterface(up.stdout).on('line', (line) => /\?token=/.test(line) && found(/http\S+/.exec(line)[0]));
      void exited.then(() => fail(new Error('`matins up` ended before it was ready.')));
    });
    await use(url);
  } finally {
    up.kill();
    await exited;
  }
  assert.equal(up.exitCode, 0);
}

try {
  await step(`installs on Node ${process.version}`, install);
  await whileUp(async (url) => {
    await step('fires an automation on its schedule', fireOnSchedule);
    await step('serves the dashboard', () => fetchDashboard(url));
    await step('loads from ESM and CommonJS, with no worker code', loadSdk);
  });
  await step('has whole type declarations', checkTypes);
} finally {
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
}
