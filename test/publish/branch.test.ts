import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PublishRefused } from '../../activities/publish/publish';
import { script, useGitConfig } from '../git/setup';
import { tempFolder } from '../support/folders';
import { createRemote, runGit } from '../support/git';
import { automation, BRANCH, bump, FILES } from './runs';

function plainRemote(options?) {
  const remote = createRemote(FILES, options);
  return { remote, ...automation(remote.url) };
}

async function expectRefusal(publishing, cause) {
  const error = await publishing.catch((caught) => caught);
  expect(error).toBeInstanceOf(PublishRefused);
  expect(error.message).toMatch(cause);
}

test("the branch alone is pushed, whatever the user's settings, and a retry says the same", async () => {
  const hooks = tempFolder();
  script(join(hooks, 'pre-push'), `touch ${hooks}/ran; exit 1`);
  useGitConfig(`[core]\nhooksPath = ${hooks}\n[commit]\ngpgSign = true\n[push]\ngpgSign = true\nfollowTags = true`);
  const { remote, prepare, publish } = plainRemote();
  const main = remote.head();
  for (const [version, outcome] of [
    [2, 'opened'],
    [3, 'updated'],
  ] as const) {
    const run = await prepare(bump(version));
    const results = [...(await Promise.all([run.publish(), run.publish()])), await run.publish()];
    for (const result of results) expect(result).toMatchObject({ outcome, url: null, commit: remote.head(BRANCH) });
  }
  expect((await publish(bump(3))).outcome).toBe('unchanged');
  expect(remote.head()).toBe(main);
  expect(existsSync(join(hooks, 'ran'))).toBe(false);
});

test.each([
  ['lines far away moved', 'unchanged', bump(2), 'new\na 1\nb 1\nc 1\nd 1\ne 1\n', bump(2)],
  ['the next line changed, so that it would conflict', 'updated', bump(2), 'a 1\nb 1\nc 1\nd 9\ne 1\n', bump(2)],
  ['only white space differs', 'updated', 'echo " x" > new', undefined, 'echo "  x" > new'],
  ['only the mode differs', 'updated', 'echo x > new', undefined, 'echo x > new; chmod +x new'],
  ['binary content differs', 'updated', String.raw`printf '\0a' > new`, 'moved\n', String.raw`printf '\0b' > new`],
  [
    'the same line goes elsewhere',
    'updated',
    'echo x >> README.md',
    undefined,
    String.raw`printf 'x\nHello\n' > README.md`,
  ],
])('when %s the branch is %s', async (_, outcome, first, movedBase, second) => {
  const { remote, publish } = plainRemote();
  await publish(first);
  if (movedBase) remote.commit({ 'deps.txt': movedBase });
  expect((await publish(second)).outcome).toBe(outcome);
});

test.each([
  ['added to', [['commit', '--allow-empty', '-m', 'Mine']]],
  ['reworded', [['commit', '--amend', '--no-edit']]],
  ['rebased', [['rebase', 'origin/main']]],
  [
    "amended under Matins's own name",
    [
      ['rm', 'README.md'],
      ['-c', 'user.name=Matins', '-c', 'user.email=matins@matins.invalid', 'commit', '--amend', '--no-edit'],
    ],
  ],
])('a branch that a person %s is left alone until it is merged', async (_, commands) => {
  const { remote, publish } = plainRemote();
  await publish(bump(2));
  remote.commit({ other: 'x' });
  const clone = tempFolder();
  for (const command of [['clone', '-b', BRANCH, remote.url, '.'], ...commands, ['push', '-f']]) runGit(clone, command);
  const theirs = remote.head(BRANCH);
  expect((await publish(bump(3))).outcome).toBe('human_edited');
  expect(remote.head(BRANCH)).toBe(theirs);

  remote.git('update-ref', 'refs/heads/main', theirs);
  expect((await publish(bump(3))).outcome).toBe('updated');
});

test('a rehearsal pushes nothing, and refuses what a real run would', async () => {
  const { remote, publish } = plainRemote();
  expect(await publish(bump(2), { rehearsal: true })).toMatchObject({ outcome: 'rehearsed', commit: null });
  for (const rehearsal of [true, false]) {
    await expectRefusal(publish('echo x > matins.yaml', { rehearsal }), /"matins.yaml".*matins diff/);
    const options = { paths: ['docs/**'] };
    await expectRefusal(publish('mkdir docs; mv README.md docs', { rehearsal, options }), /"README.md", outside/);
    const leak = publish('echo x > hunter2-hunter2', { rehearsal, options, secrets: ['hunter2-hunter2'] });
    await expectRefusal(leak, /^(?!.*hunter2).*contains a secret/);
  }
  expect(remote.branches()).toEqual(['main']);
});

test('the default branch is never written, also when it became the default during the run', async () => {
  await expectRefusal(plainRemote({ branch: BRANCH }).publish(bump(2)), /default branch/);
  const { remote, prepare } = plainRemote();
  const run = await prepare(bump(2));
  remote.git('branch', '-m', 'main', BRANCH);
  await expectRefusal(run.publish(), /default branch/);
  expect(remote.head()).toBe(run.commit);
});

test("a push that the remote rejects is refused in the remote's words", async () => {
  const { remote, publish } = plainRemote();
  useGitConfig('');
  remote.git('branch', 'matins');
  await expectRefusal(publish(bump(2)), /'refs\/heads\/matins' exists/);
  mkdirSync(join(remote.url, 'hooks'));
  script(join(remote.url, 'hooks/pre-receive'), 'echo Commits must be signed; exit 1');
  await expectRefusal(publish(bump(2)), /Commits must be signed/);
});

test('a file that the repo stores encrypted is never kept or pushed in the clear', async () => {
  const remote = createRemote({ ...FILES, '.gitattributes': '*.key filter=git-crypt\n', 'old.key': '\0GITCRYPT\0' });
  const run = await automation(remote.url).prepare(`echo plain | tee old.key new.key; ${bump(2)}`);
  await expectRefusal(run.publish(), 'leaves out "old.key", "new.key", which the repo stores encrypted');
  expect(readFileSync(run.patchFile, 'utf8')).not.toContain('plain');
  expect(run.request.change.files).toBe(1);
  expect(remote.branches()).toEqual(['main']);
});

test('a working copy with the branch checked out is told to switch back', async () => {
  const copy = tempFolder();
  runGit(copy, ['clone', '--quiet', createRemote(FILES).url, '.']);
  const { publish } = automation(copy);
  await publish(bump(2));
  runGit(copy, ['switch', '--quiet', BRANCH]);
  await expectRefusal(publish(bump(3)), 'checked out there: switch back');
});
