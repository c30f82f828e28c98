import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync, rmSync, symlinkSync, truncateSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { captureChange, changeRepo, readOmissions, snapshot } from '../../activities/git/change';
import { GitError } from '../../activities/git/git';
import { createRemote, runGit } from '../support/git';
import { useGitConfig } from './setup';
import { startRun } from './workspace';

const FILES = { 'a.txt': 'one\n', 'dir/b.txt': 'two\n', '.gitignore': '*.log\n', 'kept.log': 'tracked\n' };
const listTree = (run, tree) =>
  runGit(changeRepo(run.scratch, tree), ['ls-tree', '-rz', '--name-only', tree]).split('\0').slice(0, -1);

/** Applies a run's patch to a fresh checkout. */
async function applied(remote, run) {
  const fresh = await startRun(remote.url);
  fresh.stage(`git apply ${run.patchFile}`);
  return fresh;
}

test('an untouched checkout, or one with only ignored files, has no change', async () => {
  const remote = createRemote(FILES);
  const run = await startRun(remote.url);
  run.stage('echo x > debug.log; touch a.txt; mkdir empty; mkfifo pipe');
  expect(await snapshot(run)).toBe(remote.head('HEAD^{tree}'));
  expect(await run.capture()).toBeNull();
});

test('a repo with no files works, and so does a checkout with no saved index', async () => {
  const run = await startRun(createRemote({}).url);
  rmSync(run.scratch, { recursive: true });
  expect(await run.capture()).toBeNull();
  run.stage('echo x > first');
  expect(await run.capture()).toMatchObject({ files: 1, insertions: 1, deletions: 0 });
});

test("every kind of edit reaches the tree and a patch that applies, whatever the user's settings", async () => {
  const remote = createRemote({
    ...FILES,
    'linked/b.txt': 'two\n',
    file: 'x\n',
    moved: 'long enough\n',
    'tool.sh': '',
  });
  useGitConfig('[diff]\nnoprefix = true\nexternal = false\n[color]\nui = always\n[core]\nautocrlf = true');
  const run = await startRun(remote.url);
  run.stage(String.raw`
    echo ONE > a.txt; echo more >> kept.log; mv moved 'größe "2".txt'; chmod +x tool.sh
    rm -r linked; ln -s dir linked; rm file; mkdir file; printf '\0\1\2' > file/binary
    printf 'caf\351\r\n' > "$(printf 'caf\351\nline')"; echo dash > ./-n`);
  const tree = await snapshot(run);
  const change = await run.capture();
  expect(change).toMatchObject({ tree, holdsSecret: false });
  expect(run.stage('git add -A; git write-tree').trim()).toBe(tree);
  expect(run.stage('git diff --cached --shortstat')).toBe(
    ` ${change.files} files changed, ${change.insertions} insertions(+), ${change.deletions} deletions(-)\n`,
  );
  expect(await snapshot(await applied(remote, run))).toBe(tree);
  expect(await Promise.all([run.capture(), run.capture()])).toEqual([change, change]);
});

test('an edit that keeps size and time is seen, and so is its undoing', async () => {
  const run = await startRun(createRemote(FILES).url);
  const clean = await snapshot(run);
  const edit = (text) => {
    writeFileSync(join(run.folder, 'a.txt'), text);
    utimesSync(join(run.folder, 'a.txt'), 1, 1);
    return snapshot(run);
  };
  expect(await edit('two\n')).not.toBe(clean);
  expect(await edit('one\n')).toBe(clean);
});

test.each([
  ['committed', 'git checkout -qb mine; git add -A; git commit -qm Mine'],
  ['deleted .git', 'rm -rf .git'],
  ['broke .git', 'echo junk | tee .git/HEAD .git/index .git/config; touch .git/index.lock'],
  ['hid the edit from git', 'git update-index --assume-unchanged a.txt; mkdir .git/info; echo new > .git/info/exclude'],
])('the change is the same when the agent %s', async (_, command) => {
  const run = await startRun(createRemote(FILES).url);
  run.stage('echo ONE > a.txt; echo x > new');
  const tree = await snapshot(run);
  run.stage(command);
  expect(await run.capture()).toEqual({ tree, files: 2, insertions: 2, deletions: 1, holdsSecret: false });
});

test("a nested repo's files count as plain files, and a submodule stays as it was", async () => {
  const remote = createRemote(FILES);
  const author = await startRun(remote.url);
  author.stage(`git update-index --add --cacheinfo 160000,${'1'.repeat(40)},sub; git commit -qm Sub; git push -q`);
  const run = await startRun(remote.url);
  run.stage(`
    git init -q äpp; echo x > äpp/main.c; echo x > äpp/build.log; git init -q äpp/inner; echo x > äpp/inner/f
    git -C äpp/inner add f; git -C äpp/inner -c user.name=a -c user.email=a@b.invalid commit -qm F; git init -q hollow`);
  const { tree, files } = await run.capture();
  expect(files).toBe(2);
  expect(listTree(run, tree)).toEqual(expect.arrayContaining(['sub', 'äpp/inner/f', 'äpp/main.c']));
});

const omissionsOf = (run, { tree }) => readOmissions(changeRepo(run.scratch, tree));

describe('submodules', () => {
  const GIT = 'git -c protocol.file.allow=always -c user.name=a -c user.email=a@b.invalid';

  async function withSubmodule() {
    const [remote, library] = [createRemote(FILES), createRemote({ f: '1\n', '.gitignore': '*.o\n' })];
    const author = await startRun(remote.url);
    author.stage(`${GIT} submodule add -q ${library.url} 'lïb 1'; git commit -qm Sub; git push -q`);
    const run = await startRun(remote.url);
    run.stage('echo ONE > a.txt');
    const entry = ({ tree }, path) => runGit(changeRepo(run.scratch, tree), ['rev-parse', `${tree}:${path}`]).trim();
    return { run, library, entry };
  }

  test('one can be fetched and built, moved on, and added', async () => {
    const { run, library, entry } = await withSubmodule();
    run.stage(`${GIT} submodule update -q --init; echo x > 'lïb 1/f.o'`);
    const built = await run.capture();
    expect([built.files, omissionsOf(run, built)]).toEqual([1, undefined]);

    const newer = library.commit({ f: '2\n' });
    run.stage(`${GIT} submodule update -q --remote; ${GIT} submodule add -q ${library.url} 'vendor/lïb 2'`);
    const change = await run.capture();
    expect([entry(change, 'lïb 1'), entry(change, 'vendor/lïb 2')]).toEqual([newer, newer]);
    expect([change.files, change.tree, omissionsOf(run, change)]).toEqual([4, await snapshot(run), undefined]);
  });

  test.each([
    ['a file in one that was never fetched', `echo x > 'lïb 1/new'`],
    ['an edit', `${GIT} submodule update -q --init; echo 2 > 'lïb 1/f'`],
    ['a new file', `${GIT} submodule update -q --init; echo 2 > 'lïb 1/new'`],
    ['a commit', `${GIT} submodule update -q --init; cd 'lïb 1'; echo 2 > f; ${GIT} commit -qam Mine`],
  ])('%s is named as left out', async (_, command) => {
    const { run } = await withSubmodule();
    run.stage(command);
    expect(omissionsOf(run, await run.capture())).toMatch('leaves out "lïb 1", where a submodule has edits');
  });
});

test('a path that git refuses is named above a patch that still applies', async () => {
  const remote = createRemote(FILES);
  const run = await startRun(remote.url);
  run.stage('mkdir .GIT; echo x > .GIT/tökén-123456');
  const words = 'The change leaves out ".GIT/***", which git refuses as a path.';
  await expect(run.capture(['tökén-123456'])).rejects.toThrow(words);
  run.stage('echo ONE > a.txt');
  await run.capture(['tökén-123456']);
  expect(readFileSync(run.patchFile, 'utf8').split('\n')[0]).toContain(`# ${words}`);
  expect((await applied(remote, run)).stage('cat a.txt')).toBe('ONE\n');
});

test('fetched LFS content is no change, and an edit of it is', async () => {
  const oid = createHash('sha256').update('big\n').digest('hex');
  const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${oid}\nsize 4\n`;
  const run = await startRun(createRemote({ '.gitattributes': '*.bin filter=lfs -text\n', 'ä "1".bin': pointer }).url);
  run.stage(`echo big > 'ä "1".bin'`);
  expect(await snapshot(run)).toBe(run.stage('git rev-parse HEAD^{tree}').trim());
  expect(await run.capture()).toBeNull();
  run.stage(`echo bigger > 'ä "1".bin'`);
  expect(await run.capture()).toMatchObject({ files: 1 });
});

test('.gitattributes applies to what was edited, and makes no change out of what was not', async () => {
  const attributes = '*.txt text\n*.bat text eol=crlf\n';
  const run = await startRun(createRemote({ '.gitattributes': attributes, 'old.txt': 'a\r\n', 'run.bat': 'a\n' }).url);
  run.stage('touch old.txt run.bat');
  expect(await run.capture()).toBeNull();
  run.stage(String.raw`printf 'b\r\n' >> run.bat`);
  const { tree } = await run.capture();
  expect(runGit(changeRepo(run.scratch, tree), ['show', `${tree}:run.bat`])).toBe('a\nb\n');
});

describe('secrets', () => {
  const SECRETS = ['tökén-123456', 'first-line-of-key\nsecond-line-of-key'];

  test.each([
    ['a text file', 'echo "key=tökén-123456" > out', 'cat out', 'key=***\n'],
    ['a binary file', String.raw`printf '\0tökén-123456' > out`, 'cat out', '\0***'],
    ['several lines', `echo '${SECRETS[1]}' > out`, 'cat out', '***\n'],
    ['base64', 'printf tökén-123456 | base64 > out', 'cat out', '***\n'],
    ['a name', 'echo x > out-tökén-123456', 'ls out*', 'out-***\n'],
    ['a symlink', 'ln -s tökén-123456 out', 'readlink out', '***\n'],
  ])('one in %s is flagged and masked', async (_, command, probe, masked) => {
    const remote = createRemote(FILES);
    const run = await startRun(remote.url);
    run.stage(command);
    expect(await run.capture(SECRETS)).toMatchObject({ holdsSecret: true });
    expect((await applied(remote, run)).stage(probe)).toBe(masked);
  });

  test('one that the repo held already is masked, and flagged only when it is copied', async () => {
    const run = await startRun(createRemote({ config: 'tökén-123456\n' }).url);
    run.stage('echo more >> config');
    expect(await run.capture(SECRETS)).toMatchObject({ holdsSecret: false });
    expect(readFileSync(run.patchFile, 'utf8')).toContain('\n ***\n+more\n');
    run.stage('echo tökén-123456 >> config');
    expect(await run.capture(SECRETS)).toMatchObject({ holdsSecret: true });
  });

  test('one that takes the place of another is flagged', async () => {
    const run = await startRun(createRemote({ config: SECRETS[1] }).url);
    run.stage('echo tökén-123456 > config');
    expect(await run.capture(SECRETS)).toMatchObject({ holdsSecret: true });
  });
});

test('a change past the size limit is refused before it is read', async () => {
  const run = await startRun(createRemote(FILES).url);
  run.stage(': > huge');
  truncateSync(join(run.folder, 'huge'), 2 ** 36);
  await expect(run.capture()).rejects.toThrow('limit of 10000 files or 100 MB');
  await expect(snapshot(run)).rejects.toThrow('limit of 10000 files or 100 MB');
});

test.each([
  ['a symlink', (pack, run) => symlinkSync(join(run.folder, 'a.txt'), pack), 'ELOOP'],
  ['a FIFO', (pack) => execFileSync('mkfifo', [pack]), 'other than a file'],
  ['a huge file', (pack) => (writeFileSync(pack, ''), truncateSync(pack, 2 ** 33)), 'over the limit'],
  ['junk', (pack) => writeFileSync(pack, 'no pack at all, only text'), 'index-pack failed'],
])("%s in place of the sandbox's pack is refused, and leaves nothing behind", async (_, replace, cause) => {
  const run = await startRun(createRemote(FILES).url);
  run.stage('echo x > new');
  const contained = async (argv, writable) => {
    const result = await run.contained(argv, writable);
    rmSync(join(writable[0], 'pack'));
    replace(join(writable[0], 'pack'), run);
    return result;
  };
  const error = await captureChange({ ...run, contained, secrets: [] }).catch((caught) => caught);
  expect(error).toBeInstanceOf(GitError);
  expect(error.message).toContain(cause);
  expect(readdirSync(run.scratch)).toEqual([`index-${run.commit}`]);
});
