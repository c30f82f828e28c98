import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { git, GitError, gitRemote, TRANSFER_TIMEOUT_MS, type Remote } from './git';

/** Holds one ref for each fetch, oldest first by name. */
export const FETCHED_REFS = 'refs/fetched';

export function isObjectId(text: string): boolean {
  return /^([0-9a-f]{40}|[0-9a-f]{64})$/.test(text);
}

export function assertCommitId(commit: string): void {
  if (!isObjectId(commit)) throw new GitError(`${JSON.stringify(commit)} is not a full commit id`);
}

export function remove(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true, maxRetries: 3 });
}

/** Reports a file system's failure, such as a full disk, in the same form as git's own. */
export async function explained<T>(failure: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (cause) {
    if (cause instanceof GitError) throw cause;
    throw new GitError(`${failure}: ${(cause as Error).message}`, { cause });
  }
}

/** Gives `work` an unused path that starts with `prefix`, and removes whatever it leaves there. */
export async function withTemporary<T>(prefix: string, work: (path: string) => Promise<T>): Promise<T> {
  const path = `${prefix}.${randomUUID()}.tmp`;
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  try {
    return await work(path);
  } finally {
    await remove(path);
  }
}

/** A reader sees the old file or the new one, never a part. */
export function replaceFile(file: string, write: (draft: string) => Promise<void>): Promise<void> {
  return withTemporary(file, async (draft) => {
    await write(draft);
    await rename(draft, file);
  });
}

/** The folder appears whole or not at all, and of two processes that build it the first wins. */
export async function buildOnce(folder: string, build: (draft: string) => Promise<void>): Promise<void> {
  if (existsSync(folder)) return;
  await withTemporary(folder, async (draft) => {
    await build(draft);
    await rename(draft, folder).catch((error: unknown) => {
      if (!existsSync(folder)) throw error;
    });
  });
}

/** `commit` is any id from the history that the repo is to hold: its length gives the hash function. */
export async function initRepo(folder: string, commit: string, flags: string[] = ['--bare']): Promise<void> {
  assertCommitId(commit);
  const format = commit.length === 64 ? 'sha256' : 'sha1';
  await git(['init', '--quiet', '--template=', `--object-format=${format}`, ...flags, '--', folder]);
}

export async function borrowObjects(repo: string, mirror: string): Promise<void> {
  await writeFile(join(repo, 'objects/info/alternates'), `${join(mirror, 'objects')}\n`);
  if (existsSync(join(mirror, 'shallow'))) await copyFile(join(mirror, 'shallow'), join(repo, 'shallow'));
}

/** False also when the repo lacks `ancestor`. */
export async function isAncestor(repo: string, ancestor: string, commit: string): Promise<boolean> {
  if (!isObjectId(ancestor)) return false;
  assertCommitId(commit);
  return (await git(['merge-base', '--is-ancestor', ancestor, commit], { repo, accept: [1, 128] })).exitCode === 0;
}

export interface RemoteRefs {
  /** Absent when HEAD points at no branch that exists. */
  defaultBranch?: string;
  /** Commits by full ref name. */
  refs: Map<string, string>;
}

export async function listRemote(remote: Remote, patterns: string[]): Promise<RemoteRefs> {
  const { text } = await gitRemote(['ls-remote', '--symref'], remote, patterns);
  const refs = new Map([...text.matchAll(/^([0-9a-f]+)\t(.+)$/gm)].map(([, commit, ref]) => [ref!, commit!]));
  return { defaultBranch: /^ref: refs\/heads\/(.+)\tHEAD$/m.exec(text)?.[1], refs };
}

/**
 * Fetches a ref or a commit, and gives the commit. Each fetch writes a ref of its own, so that two at once never
 * contend for a lock and the lock of a killed one is in nobody's way. The ref also keeps the commit after a force-push.
 */
export async function fetchCommit(repo: string, remote: Remote, source: string, tags = false): Promise<string> {
  const ref = `${FETCHED_REFS}/${Date.now()}-${randomUUID()}`;
  const flags = ['--quiet', '--no-write-fetch-head', '--no-recurse-submodules', '--no-prune', '--update-shallow'];
  const failure = await gitRemote(['fetch', ...flags, ...(tags ? [] : ['--no-tags'])], remote, [`${source}:${ref}`], {
    repo,
    timeoutMs: TRANSFER_TIMEOUT_MS,
  }).then(
    () => new GitError(`The fetch of ${source} brought no commit`),
    (error: GitError) => error,
  );
  // A fetch that stored our ref and then met a locked tag has done what matters.
  const { text: commit } = await git(['rev-parse', '--quiet', '--verify', `${ref}^{commit}`], { repo, accept: [1] });
  if (!commit) throw failure;
  return commit;
}
