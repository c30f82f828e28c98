import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { checkOut } from '../../activities/git/checkout';
import { GitError, gitRemote } from '../../activities/git/git';
import { changedFiles, remoteHead, updateMirror } from '../../activities/git/mirror';
import { readFilesAt } from '../../activities/git/read';
import { pruneMirrors } from '../../activities/git/prune';
import { tempFolder } from '../support/folders';
import { createRemote, runGit } from '../support/git';
import { until } from '../support/wait';
import { script, setEnv, useGitConfig } from './setup';

const DAY = 86_400_000;
const fetches = (mirror) => runGit(mirror, ['for-each-ref', 'refs/fetched']).split('\n').length - 1;

async function mirrored(files, options?) {
  const remote = createRemote(files, options);
  const mirrors = tempFolder();
  return { remote, mirrors, ...(await updateMirror(mirrors, remote.url)) };
}

describe('remoteHead', () => {
  test('follows the default branch through a rename', async () => {
    const remote = createRemote({ a: '1' }, { branch: 'trunk' });
    expect(await remoteHead(remote.url)).toEqual({ branch: 'trunk', commit: remote.head() });
    remote.git('branch', '-m', 'trunk', 'release/ü');
    expect(await updateMirror(tempFolder(), remote.url)).toMatchObject({ branch: 'release/ü', commit: remote.head() });
  });

  test('tells an empty repo from one whose HEAD points nowhere', async () => {
    const remote = createRemote(null);
    expect(await remoteHead(remote.url)).toBeUndefined();
    await expect(updateMirror(tempFolder(), remote.url)).rejects.toThrow('is empty');
    remote.commit({ a: '1' }, 'other');
    await expect(remoteHead(remote.url)).rejects.toThrow(/no default branch.*refs\/heads\/other/);
  });

  test('a URL or branch that starts with a dash is no option', async () => {
    const marker = join(tempFolder(), 'ran');
    await expect(remoteHead(`--upload-pack=touch ${marker}`)).rejects.toThrow('cannot start with "-"');
    expect(existsSync(marker)).toBe(false);

    const { remote, mirror, commit, branch } = await mirrored({ a: '1' }, { branch: '--all' });
    const folder = join(tempFolder(), 'work');
    await checkOut({ mirror, commit, branch, url: remote.url, folder });
    expect(runGit(folder, ['symbolic-ref', 'HEAD'])).toBe('refs/heads/--all\n');
  });

  test('a remote that wants a login or never answers gives an error without the credential', async () => {
    const server = createServer((request, response) => {
      if (!request.url!.includes('silent')) response.writeHead(401, { 'www-authenticate': 'Basic' }).end();
    }).listen(0, '127.0.0.1');
    const host = `127.0.0.1:${await until(() => (server.address() as { port: number }).port)}`;
    useGitConfig('');
    try {
      await expect(remoteHead(`http://${host}/a.git`)).rejects.toThrow('terminal prompts disabled');
      for (const login of ['user:hunter2', 'hunter2']) {
        const error = await remoteHead(`http://${login}@${host}/a.git`).catch((caught) => caught);
        expect(error).toBeInstanceOf(GitError);
        expect(error.message).not.toContain('hunter2');
      }
      const silent = gitRemote(['ls-remote'], { url: `http://${host}/silent.git` }, [], { timeoutMs: 300 });
      await expect(silent).rejects.toThrow('no answer within 0.3 s');
    } finally {
      server.close().closeAllConnections();
    }
  });

  test("ssh runs in batch mode, unless the user's set-up has its own command", async () => {
    const bin = tempFolder();
    script(join(bin, 'ssh'), 'echo "plain ssh $*" >&2; exit 255');
    setEnv({ PATH: `${bin}:${process.env.PATH}`, GIT_SSH_COMMAND: undefined, GIT_SSH: undefined });
    useGitConfig('');
    await expect(remoteHead('git@host.invalid:a/b')).rejects.toThrow('plain ssh -o BatchMode=yes');
    useGitConfig(`[core]\nsshCommand = ${script(join(bin, 'own'), 'echo own ssh >&2; exit 255')}`);
    await expect(remoteHead('git@host.invalid:a/b')).rejects.toThrow('own ssh');
  });
});

describe('updateMirror', () => {
  test('fetches only when the head is new, and once for many callers', async () => {
    const { remote, mirrors, mirror } = await mirrored({ a: '1' });
    await updateMirror(mirrors, remote.url);
    expect(fetches(mirror)).toBe(1);
    const commit = remote.commit({ a: '2' });
    const heads = await Promise.all(Array.from({ length: 50 }, () => updateMirror(mirrors, remote.url)));
    expect(new Set(heads.map((head) => head.commit))).toEqual(new Set([commit]));
    expect(fetches(mirror)).toBe(2);
  });

  test('a caller who arrives during an update sees a push made before its call', async () => {
    const remote = createRemote({ a: '1' });
    const mirrors = tempFolder();
    const [held, go] = [join(mirrors, 'held'), join(mirrors, 'go')];
    const hook = script(join(mirrors, 'hook'), `touch ${held}; until [ -e ${go} ]; do sleep 0.02; done; exec "$@"`);
    useGitConfig(`[uploadpack]\npackObjectsHook = ${hook}`);
    const early = updateMirror(mirrors, remote.url);
    await until(() => existsSync(held));
    const commit = remote.commit({ a: '2' });
    const late = updateMirror(mirrors, remote.url);
    writeFileSync(go, '');
    expect((await late).commit).toBe(commit);
    expect((await early).commit).not.toBe(commit);
  });

  test('two workers can create one mirror at once', async () => {
    const remote = createRemote({ a: '1' });
    remote.git('tag', 'v1');
    const mirrors = tempFolder();
    const workers = [updateMirror];
    jest.isolateModules(() => workers.push(require('../../activities/git/mirror').updateMirror));
    const [first, second] = await Promise.all(workers.map((update) => update(mirrors, remote.url)));
    expect(first).toEqual(second);
    expect(readdirSync(mirrors)).toHaveLength(1);
  });

  test('what a killed fetch leaves, a bare commit and locks, does not wedge the mirror', async () => {
    const { remote, mirrors, mirror } = await mirrored({ a: '1' });
    const commit = remote.commit({ a: '2' });
    remote.git('tag', 'v2');
    runGit(
      mirror,
      ['hash-object', '-w', '-t', 'commit', '--stdin'],
      runGit(remote.url, ['cat-file', 'commit', commit]),
    );
    for (const lock of ['refs/tags/v2.lock', 'refs/fetched/1-a.lock', 'packed-refs.lock']) {
      writeFileSync(join(mirror, lock), '');
    }
    expect((await updateMirror(mirrors, remote.url)).commit).toBe(commit);
    expect(await readFilesAt(mirror, commit, ['a'], 10)).toEqual(['2']);
  });

  test("a rerun's commit outlives a force-push and compacting; one that was never seen is named", async () => {
    const { remote, mirrors, mirror, commit } = await mirrored({ a: '1' });
    remote.forcePush({ b: '1' });
    remote.git('gc', '--prune=now');
    await updateMirror(mirrors, remote.url);
    await pruneMirrors(mirrors, { unusedForMs: DAY, inUse: [] });
    runGit(mirror, ['gc', '--prune=now']);
    expect(await updateMirror(mirrors, remote.url, { wanted: commit })).toEqual({ mirror, branch: 'main', commit });
    await expect(updateMirror(tempFolder(), remote.url, { wanted: commit })).rejects.toThrow(`${commit} is no longer`);
  });

  test('a shallow clone and a SHA-256 repo serve as remotes', async () => {
    const origin = createRemote({ a: '1' });
    origin.commit({ a: '2' });
    const base = tempFolder();
    runGit(base, ['clone', '--depth=1', `file://${origin.url}`, 'shallow']);
    runGit(base, ['init', '--object-format=sha256', 'sha256']);
    runGit(join(base, 'sha256'), ['commit', '--allow-empty', '-m', 'First']);
    for (const url of [join(base, 'shallow'), join(base, 'sha256')]) {
      const folder = join(tempFolder(), 'work');
      await checkOut({ ...(await updateMirror(base, url)), url, folder });
      expect(runGit(folder, ['log', '--format=%H'])).toBe(runGit(url, ['rev-parse', 'HEAD']));
    }
  });
});

test('readFilesAt stays inside the tree and under the limit', async () => {
  const { mirror, commit } = await mirrored({
    'docs/ü x.md': '\uFEFFgrüß',
    link: { symlink: 'docs/ü x.md' },
    folder: { symlink: 'docs' },
    up: { symlink: '../outside' },
    absolute: { symlink: '/outside' },
    circle: { symlink: 'circle' },
    broken: { symlink: 'gone' },
    empty: '',
  });
  const read = async (path, limit = 100) => (await readFilesAt(mirror, commit, [path], limit))[0];
  for (const path of ['./docs/ü x.md', 'link', 'folder/ü x.md']) expect(await read(path)).toBe('grüß');
  for (const path of ['nothing', 'folder/nothing', 'link/x']) expect(await read(path)).toBeUndefined();
  for (const path of ['up', 'absolute', 'up/x']) await expect(read(path)).rejects.toThrow('leads out of the repo');
  for (const path of ['../x', '/x', 'docs/../../x']) await expect(read(path)).rejects.toThrow('outside the repo');
  expect(await readFilesAt(mirror, commit, ['broken', 'link/x', 'empty', 'nothing', 'link'], 100)).toEqual([
    undefined,
    undefined,
    '',
    undefined,
    'grüß',
  ]);
  await expect(read('circle')).rejects.toThrow('circle');
  await expect(read('docs')).rejects.toThrow('not a file');
  await expect(read('link', 8)).rejects.toThrow('has 9 bytes, and the limit is 8');
  await expect(readFilesAt(mirror, 'f'.repeat(40), ['link'], 100)).rejects.toThrow('does not have commit');
});

test('changedFiles gives both names of a rename, and nothing across a force-push', async () => {
  const { remote, mirrors, mirror, commit: first } = await mirrored({ 'alt/größe.txt': 'same', kept: '1' });
  const second = remote.commit({ 'alt/größe.txt': null, 'neu/日本 語.txt': 'same' });
  await updateMirror(mirrors, remote.url);
  expect(await changedFiles(mirror, first, second)).toEqual(['alt/größe.txt', 'neu/日本 語.txt']);
  expect(await changedFiles(mirror, second, second)).toEqual([]);
  const third = remote.forcePush({ kept: '1' });
  await updateMirror(mirrors, remote.url);
  expect(await changedFiles(mirror, second, third)).toBeUndefined();
  expect(await changedFiles(mirror, 'f'.repeat(40), third)).toBeUndefined();
});

test('pruneMirrors removes the unused, compacts the idle and leaves the busy', async () => {
  const { remote, mirrors, mirror: idle } = await mirrored({ a: '1' });
  remote.commit({ a: '2' });
  await updateMirror(mirrors, remote.url);
  const { mirror: unused } = await updateMirror(mirrors, createRemote({ a: '1' }).url);
  const { mirror: busy } = await updateMirror(mirrors, createRemote({ a: '1' }).url);
  const age = (path, days) => utimesSync(path, new Date(), new Date(Date.now() - days * DAY));
  writeFileSync(join(idle, 'packed-refs.lock'), '');
  age(join(idle, 'packed-refs.lock'), 1);
  age(idle, 2);
  age(unused, 40);
  age(busy, 40);

  await pruneMirrors(mirrors, { unusedForMs: 30 * DAY, inUse: [busy] });
  expect(new Set(readdirSync(mirrors).map((name) => join(mirrors, name)))).toEqual(new Set([idle, busy]));
  expect(runGit(idle, ['count-objects'])).toMatch(/^0 objects/);
  expect(runGit(busy, ['count-objects'])).toMatch(/^3 objects/);
  expect(fetches(idle)).toBe(1);
  expect(Date.now() - statSync(idle).mtimeMs).toBeGreaterThan(DAY);
});

test("a checkout is a working clone, whatever the user's settings and an earlier try left", async () => {
  const remote = createRemote({ 'a.txt': 'one\n', run: { executable: 'true' } });
  remote.git('tag', '-a', '-m', 'Release', 'v1');
  const hooks = tempFolder();
  for (const hook of ['post-checkout', 'reference-transaction']) script(join(hooks, hook), `touch ${hooks}/ran`);
  const url = 'https://user:hunter2@host.invalid/a.git';
  useGitConfig(`[core]\nautocrlf = true\nhooksPath = ${hooks}\n[url "${remote.url}"]\ninsteadOf = ${url}`);
  setEnv({ GIT_DIR: hooks, GIT_INDEX_FILE: join(hooks, 'ran'), GIT_OBJECT_DIRECTORY: hooks, GIT_NAMESPACE: 'x' });

  const folder = tempFolder();
  writeFileSync(join(folder, 'left-over'), '');
  const request = { ...(await updateMirror(tempFolder(), url)), url, folder, scratch: tempFolder() };
  await Promise.all([checkOut(request), checkOut(request)]);

  const asStage = (command) =>
    execFileSync('sh', ['-c', command], { cwd: folder, env: { PATH: process.env.PATH }, encoding: 'utf8' });
  expect(readdirSync(folder)).toEqual(['.git', 'a.txt', 'run']);
  expect(readFileSync(join(folder, 'a.txt'), 'utf8')).toBe('one\n');
  expect(asStage('./run && git status -sb && git describe && git remote get-url origin')).toBe(
    '## main...origin/main\nv1\nhttps://host.invalid/a.git\n',
  );
  expect(asStage('find . -type f -links +1')).toBe('');
  expect(asStage('echo two > a.txt && git commit -qam Two && git rev-list --count origin/HEAD..')).toBe('1\n');
  expect(existsSync(join(hooks, 'ran'))).toBe(false);
});
