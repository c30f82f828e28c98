import { mkdirSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { captureChange, snapshot } from '../../activities/git/change';
import { publishChange } from '../../activities/publish/publish';
import { probeSandbox } from '../../src/sandbox/probe';
import { connectSupervisor } from '../../src/supervisor/client';
import { tempFolder } from '../support/folders';
import { createRemote, runGit } from '../support/git';
import { script } from './setup';
import { startRun } from './workspace';

let supervisor;

beforeAll(async () => {
  const sandbox = await probeSandbox(() => {});
  if ('unavailable' in sandbox) throw new Error(sandbox.unavailable);
  supervisor = connectSupervisor({ folder: tempFolder(), sandbox: sandbox.tools });
});

afterAll(() => supervisor?.close());

async function sandboxedRun(url: string) {
  const run = await startRun(url);
  async function contained(argv: string[], writable: string[] = []) {
    const state = tempFolder();
    const mounts = [run.folder, ...writable].map((path) => ({ path, writable: true }));
    const { exitCode, tail } = await supervisor.run({
      runId: run.folder,
      stateFolder: join(state, 'job'),
      argv,
      cwd: run.folder,
      env: { PATH: '/usr/local/bin:/usr/bin:/bin' },
      sandbox: {
        mounts: [{ path: join(run.mirror, 'objects') }, ...mounts],
        hidden: [],
        network: false,
        hostPorts: [],
      },
      secrets: [],
      logFile: join(state, 'log'),
      outputFile: join(state, 'output'),
      logLimitBytes: 65_536,
      notBefore: 0,
      timeoutMs: 60_000,
    });
    return { exitCode, output: tail };
  }
  return { ...run, contained };
}

test('a stage can use git on its checkout, and cannot damage the mirror', async () => {
  const run = await sandboxedRun(createRemote({ a: '1\n' }).url);
  const stage = (command) => run.contained(['sh', '-ec', command]);
  expect(await stage('echo 2 > a; git status -s; git commit -qam Mine; git rev-list --count HEAD')).toEqual({
    exitCode: 0,
    output: expect.stringMatching(/M a\n2\s*$/),
  });
  expect((await stage(`rm -rf ${run.mirror}/objects/*`)).exitCode).not.toBe(0);
  expect(runGit(run.mirror, ['cat-file', 'blob', `${run.commit}:a`])).toBe('1\n');
  expect(await captureChange({ ...run, secrets: [] })).toMatchObject({ tree: await snapshot(run), files: 1 });
});

test.each([
  ['a new folder', 'chmod 0 new/inner new'],
  ['a new file', 'chmod 0 new/inner/f'],
  ['a folder with an edit', 'chmod 0 old'],
  ['a folder that can be listed and not entered', 'chmod 644 old'],
  ['a folder that can be entered and not listed', 'chmod 311 old'],
  ['.gitignore', 'chmod 0 .gitignore'],
  ['the checkout', 'chmod 0 .'],
])('nothing is lost when a stage makes %s unreadable', async (_, command) => {
  const run = await sandboxedRun(createRemote({ 'old/a': '1\n', '.gitignore': '*.log\n' }).url);
  run.stage('echo 2 > old/a; echo x > old/b; mkdir -p new/inner; echo x > new/inner/f; echo x > debug.log');
  const tree = await snapshot(run);
  run.stage(command);
  expect(await captureChange({ ...run, secrets: [] })).toMatchObject({ tree, files: 3 });
});

test('a folder that cannot be opened again is named, unless it is ignored', async () => {
  const run = await sandboxedRun(createRemote({ 'old/a': '1\n', '.gitignore': 'cache\n' }).url);
  run.stage('mkdir new cache; chmod 0 old new cache');
  // As for a folder of another user's.
  const tools = tempFolder();
  script(join(tools, 'chmod'), 'exit 1');
  const contained = (argv, writable) =>
    run.contained(['env', `PATH=${tools}:/usr/bin:/bin`, ...argv], [...writable, tools]);
  await expect(captureChange({ ...run, contained, secrets: [] })).rejects.toThrow(
    /^The change leaves out "old\/a", "new\/", "old\/", which the worker's user may not read/,
  );
});

test('hooks, a file monitor and filters that a stage planted never run in the worker', async () => {
  const remote = createRemote({ a: '1\n' });
  const run = await sandboxedRun(remote.url);
  // The sandbox cannot see this folder, so a mark in it comes from outside.
  const marks = tempFolder();
  const trap = script(join(run.folder, '.git/trap'), `touch ${marks}/ran; cat "$0"`);
  const plant = (repo) => `
    mkdir -p ${repo}/hooks
    for hook in pre-push pre-commit post-index-change reference-transaction; do cp ${trap} ${repo}/hooks/$hook; done
    for key in core.fsmonitor filter.trap.clean diff.trap.textconv; do git config -f ${repo}/config $key ${trap}; done`;
  mkdirSync(join(run.folder, 'nested'));
  const work = `echo 2 > a; echo '* filter=trap diff=trap' > .gitattributes; git init -q nested; echo x > nested/f`;
  expect((await run.contained(['sh', '-ec', `${work}; ${plant('.git')}; ${plant('nested/.git')}`])).exitCode).toBe(0);

  // Whatever else the sandbox is given to write to ends up trapped as well.
  const contained = (argv, writable) =>
    run.contained(['sh', '-ec', `"$@"; ${plant(writable[0])}`, 'sh', ...argv], writable);
  await snapshot({ ...run, contained });
  const change = await captureChange({ ...run, contained, secrets: [] });
  const request = { automation: 'repo/job', name: 'job', runId: 'run', url: remote.url, baseBranch: 'main' };
  await publishChange({ ...run, ...request, change, options: {}, stages: [], checkedBy: [], rehearsal: false });
  expect(remote.read('matins/job', 'a')).toBe('2\n');
  expect(readdirSync(marks)).toEqual([]);

  // The traps are live.
  runGit(run.folder, ['add', 'a']);
  expect(readdirSync(marks)).toEqual(['ran']);
});
