import { existsSync } from 'node:fs';
import { readdir, rename, stat, utimes } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { git, GitError, TRANSFER_TIMEOUT_MS } from './git';
import { explained, FETCHED_REFS, remove, withTemporary } from './repo';

/** Heads that later force-pushes replaced are kept for reruns, up to this many. */
const KEPT_HISTORIES = 100;
/** No git process that is still alive can own a file this old. */
const ABANDONED_AFTER_MS = 2 * TRANSFER_TIMEOUT_MS;

/** Removes mirrors that nothing has used for `unusedForMs`, and compacts the rest. `inUse` lists mirror paths to leave alone. */
export async function pruneMirrors(
  mirrorsFolder: string,
  { unusedForMs, inUse }: { unusedForMs: number; inUse: string[] },
): Promise<void> {
  if (!existsSync(mirrorsFolder)) return;
  const busy = new Set(inUse.map((mirror) => resolve(mirror)));
  const failures: string[] = [];
  for (const name of await readdir(mirrorsFolder)) {
    const path = resolve(mirrorsFolder, name);
    if (busy.has(path)) continue;
    await explained(`Could not prune ${path}`, async () => {
      if (name.endsWith('.tmp')) return removeIfAbandoned(path);
      if (!name.endsWith('.git')) return;
      const { mtime: lastUse } = await stat(path);
      // Moved away first, so that a crash leaves no half of a mirror under its name.
      if (Date.now() - lastUse.getTime() > unusedForMs) return withTemporary(path, (doomed) => rename(path, doomed));
      // Compacting is no use of the mirror.
      await compact(path).finally(() => utimes(path, lastUse, lastUse));
    }).catch((error: GitError) => {
      // Another worker may have removed it meanwhile.
      if (existsSync(path)) failures.push(error.message);
    });
  }
  if (failures.length > 0) throw new GitError(failures.join('\n'));
}

async function removeIfAbandoned(path: string): Promise<void> {
  const status = await stat(path).catch(() => undefined);
  if (status && Date.now() - status.mtimeMs > ABANDONED_AFTER_MS) await remove(path);
}

/** Every commit that a run may have just checked out stays reachable, so a run that starts meanwhile is safe. */
async function compact(repo: string): Promise<void> {
  const files = await readdir(repo, { recursive: true });
  for (const file of files.filter((name) => /\.(lock|keep)$|^objects\/.*tmp_/.test(name))) {
    await removeIfAbandoned(join(repo, file));
  }
  // Compacting packs the refs, so a loose one means that something was fetched since.
  if (!files.some((file) => file.startsWith(`${FETCHED_REFS}/`))) return;

  const newestFirst = ['for-each-ref', '--sort=-refname', '--format=%(objectname) %(refname)', FETCHED_REFS];
  const lines = (await git(newestFirst, { repo })).text.split('\n').filter(Boolean);
  const fetched = lines.map((line) => line.split(' ') as [commit: string, ref: string]);
  const parents = await git(['rev-list', '--stdin'], { repo, input: fetched.map(([tip]) => `${tip}^@\n`).join('') });
  const covered = new Set(parents.text.split('\n'));
  const kept = new Set(fetched.filter(([tip]) => !covered.has(tip)).slice(0, KEPT_HISTORIES));
  const deletions = fetched.filter((entry) => !kept.has(entry)).map(([, ref]) => `delete ${ref}\n`);
  await git(['update-ref', '--stdin'], { repo, input: deletions.join('') });
  const { exitCode, complaint } = await git(['gc', '--quiet'], { repo, accept: [128], timeoutMs: TRANSFER_TIMEOUT_MS });
  if (exitCode !== 0 && !complaint.includes('already running')) throw new GitError(`git gc failed: ${complaint}`);
}
