import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { utimes } from 'node:fs/promises';
import { resolve } from 'node:path';
import { differingPaths } from './diff';
import { git, GitError, withoutCredentials } from './git';
import { assertCommitId, buildOnce, explained, fetchCommit, initRepo, isAncestor, listRemote } from './repo';

export interface Head {
  branch: string;
  commit: string;
}

export interface MirrorHead extends Head {
  mirror: string;
}

/** The default branch and its commit; undefined for an empty repo. */
export async function remoteHead(url: string): Promise<Head | undefined> {
  const { defaultBranch: branch, refs } = await listRemote({ url }, ['HEAD']);
  const commit = refs.get('HEAD');
  if (branch && commit) return { branch, commit };

  const branches = [...(await listRemote({ url }, ['refs/heads/*'])).refs].map(([ref, tip]) => ({
    branch: ref.slice('refs/heads/'.length),
    commit: tip,
  }));
  if (!commit && branches.length === 0) return undefined;
  // Some servers give HEAD's commit without its branch.
  const candidates = branches.filter((candidate) => candidate.commit === commit);
  if (candidates.length === 1) return candidates[0];
  throw new GitError(
    `${withoutCredentials(url)} has no default branch: its HEAD names no branch that exists. ` +
      `Choose one in the repo's settings, or run "git symbolic-ref HEAD refs/heads/${branches[0]?.branch ?? 'main'}" there.`,
  );
}

function mirrorPath(mirrorsFolder: string, url: string): string {
  return resolve(mirrorsFolder, `${createHash('sha256').update(url).digest('hex').slice(0, 24)}.git`);
}

/**
 * Brings the URL's mirror up to the remote's head, which the caller may just have `seen`.
 * With `wanted`, it makes sure of that commit and gives it instead.
 */
export function updateMirror(
  mirrorsFolder: string,
  url: string,
  { wanted, seen }: { wanted?: string; seen?: Head } = {},
): Promise<MirrorHead> {
  const mirror = mirrorPath(mirrorsFolder, url);
  return explained(`Could not update the mirror of ${withoutCredentials(url)}`, async () => {
    if (wanted !== undefined) assertCommitId(wanted);
    const head = await joinNextUpdate(mirror, url, seen);
    if (wanted === undefined) return head;
    if (!(await holdsWhole(mirror, wanted))) {
      await fetchCommit(mirror, { url }, wanted).catch((cause: GitError) => {
        throw new GitError(`Commit ${wanted} is no longer to be had, as after a force-push. ${cause.message}`);
      });
    }
    return { ...head, commit: wanted };
  });
}

const updates = new Map<string, { hasHead: boolean; result: Promise<MirrorHead> }>();

/** A head that was read before this call may be old, so callers share only an update that has yet to read one. */
function joinNextUpdate(mirror: string, url: string, seen?: Head): Promise<MirrorHead> {
  const last = updates.get(mirror);
  if (last && !last.hasHead) return last.result;
  const next = {
    hasHead: seen !== undefined,
    result: Promise.allSettled([last?.result]).then(async (): Promise<MirrorHead> => {
      next.hasHead = true;
      try {
        return await update(mirror, url, seen);
      } finally {
        if (updates.get(mirror) === next) updates.delete(mirror);
      }
    }),
  };
  updates.set(mirror, next);
  return next.result;
}

async function update(mirror: string, url: string, seen?: Head): Promise<MirrorHead> {
  // The folder's time is what `pruneMirrors` takes as its last use.
  if (existsSync(mirror)) await utimes(mirror, new Date(), new Date());
  const head = seen ?? (await remoteHead(url));
  if (!head) throw new GitError(`${withoutCredentials(url)} is empty: push a first commit to it`);
  await buildOnce(mirror, (draft) => initRepo(draft, head.commit));
  if (await holdsWhole(mirror, head.commit)) return { mirror, ...head };
  return { mirror, branch: head.branch, commit: await fetchCommit(mirror, { url }, `refs/heads/${head.branch}`, true) };
}

/** A killed fetch can leave a commit without its files, so the commit's presence proves nothing. */
async function holdsWhole(repo: string, commit: string): Promise<boolean> {
  const walk = await git(['rev-list', '--quiet', '--objects', commit, '--not', '--all'], { repo, accept: [1, 128] });
  return walk.exitCode === 0;
}

/** The paths that differ, both names of a renamed file among them. Undefined when `commit` does not follow from `since`. */
export async function changedFiles(mirror: string, since: string, commit: string): Promise<string[] | undefined> {
  if (!(await isAncestor(mirror, since, commit))) return undefined;
  return differingPaths(mirror, since, commit);
}
