import type { Tip } from '../../src/publish/decide';
import { patchIdentity } from '../../src/publish/patch';
import { PublishRefused } from '../../src/publish/refusal';
import { AUTHOR, ownStamp, type Stamp } from '../../src/publish/stamp';
import { git, GitError, gitRemote, TRANSFER_TIMEOUT_MS, withoutCredentials, type Remote } from '../git/git';
import { fetchCommit, isAncestor, listRemote } from '../git/repo';

/** An automation's branch on its remote, worked on from the repo that holds the run's change. */
export interface Branch {
  name: string;
  remote: Remote;
  repo: string;
}

// Git gives one exit code for every failure, so only its words tell a refusal from a bad connection.
const NO_ACCESS =
  /authentication failed|returned error: 40[134]|could not read (username|password)|permission.* denied|access denied|not allowed|read.only|repository.* not found|not appear to be a git repo|host key verification/i;
const SERVER_FAULT = /internal server error|unpacker error|fatal error in commit_refs|failed to (lock|update ref)/i;

function refuseIfNoAccess(error: GitError): never {
  throw NO_ACCESS.test(error.message) ? new PublishRefused(error.message) : error;
}

export function refuseDefaultBranch(name: string, defaultBranch: string | undefined): void {
  if (name !== defaultBranch) return;
  throw new PublishRefused(
    `${name} is the repo's default branch, where Matins never pushes. ` +
      'If the repo is a working copy, that is the branch checked out there: switch back. Otherwise rename the automation.',
  );
}

async function remoteTip({ name, remote }: Branch): Promise<string | undefined> {
  const ref = `refs/heads/${name}`;
  const { defaultBranch, refs } = await listRemote(remote, ['HEAD', ref]).catch(refuseIfNoAccess);
  refuseDefaultBranch(name, defaultBranch);
  return refs.get(ref);
}

export async function readTip(branch: Branch, base: string): Promise<Tip | undefined> {
  const { name, remote, repo } = branch;
  let commit = await remoteTip(branch);
  if (!commit) return undefined;
  const { exitCode: missing } = await git(['cat-file', '-e', commit], { repo, accept: [1] });
  if (missing) commit = await fetchCommit(repo, remote, `refs/heads/${name}`);
  const { text } = await git(['cat-file', 'commit', commit], { repo });
  return { commit, stamp: ownStamp(text), merged: await isAncestor(repo, commit, base) };
}

export async function identifyPatch(repo: string, base: string, tree: string): Promise<string> {
  const { stdout } = await git(['diff-tree', '-r', '-U1', '--full-index', '--no-renames', base, tree], { repo });
  return patchIdentity(stdout.toString('latin1'));
}

export async function createCommit(repo: string, { tree, base }: Stamp, message: string): Promise<string> {
  const env = {
    GIT_AUTHOR_NAME: AUTHOR.name,
    GIT_AUTHOR_EMAIL: AUTHOR.email,
    GIT_COMMITTER_NAME: AUTHOR.name,
    GIT_COMMITTER_EMAIL: AUTHOR.email,
  };
  return (await git(['commit-tree', '-p', base, tree], { repo, env, input: message })).text;
}

/** Moves the branch only if it is still at `expected`. If it is not, nothing happens and the caller looks again. */
export async function pushIfUnmoved(branch: Branch, commit: string, expected: string | undefined): Promise<void> {
  const { name, remote, repo } = branch;
  const ref = `refs/heads/${name}`;
  const lease = `--force-with-lease=${ref}:${expected ?? ''}`;
  const flags = ['--porcelain', '--no-verify', '--no-signed', '--no-follow-tags', '--recurse-submodules=no'];
  const { exitCode, text, complaint } = await gitRemote(['push', lease, ...flags], remote, [`${commit}:${ref}`], {
    repo,
    accept: [1],
    timeoutMs: TRANSFER_TIMEOUT_MS,
  }).catch(refuseIfNoAccess);
  if (exitCode === 0 || (await remoteTip(branch)) !== expected) return;

  const verdict = /^!\t.*\t(\[remote rejected\].*)$/m.exec(text)?.[1];
  const message = `Could not push ${name} to ${withoutCredentials(remote.url)}: ${verdict ? `${verdict}; ` : ''}${complaint}`;
  // A branch named `matins` stands in the way of every `matins/<name>`.
  const permanent = verdict && (!SERVER_FAULT.test(verdict) || complaint.includes('exists; cannot create'));
  throw permanent ? new PublishRefused(message) : new GitError(message);
}
