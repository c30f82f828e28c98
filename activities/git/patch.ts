import { join } from 'node:path';
import { Masker } from '../../src/supervisor/masker';
import { blobIds, readBlobs, type Entry, type FileChange } from './diff';
import { git } from './git';
import { withTemporary } from './repo';

const NOTHING = Buffer.alloc(0);

/** A value that the repo held already is no leak, so this asks whether there is more of a secret than before. */
function addsSecret(before: Buffer, after: Buffer, secret: string): boolean {
  const masker = new Masker([secret]);
  const shrinkage = (bytes: Buffer): number => bytes.length - masker.whole(bytes).length;
  const value = secret.trim();
  return (value !== '' && after.includes(value) && !before.includes(value)) || shrinkage(after) > shrinkage(before);
}

/**
 * Masks the files and then compares them, because a finished patch hides a secret from the masker:
 * it compresses binary files, escapes names, and puts a sign before each line of a value that has several.
 */
export async function maskedPatch(
  repo: string,
  changes: FileChange[],
  secrets: string[],
): Promise<{ patch: Buffer; holdsSecret: boolean }> {
  const masker = new Masker(secrets);
  const blobs = await readBlobs(repo, secrets.length > 0 ? blobIds(changes) : []);
  const contentOf = (entry?: Entry): Buffer => (entry && blobs.get(entry.id)) ?? NOTHING;
  const nameOf = (entry?: Entry): Buffer => Buffer.from(entry?.path ?? '', 'latin1');

  async function masked(entry: Entry): Promise<Entry> {
    const input = masker.whole(contentOf(entry));
    const stored = input.equals(contentOf(entry))
      ? undefined
      : await git(['hash-object', '-w', '--stdin'], { repo, input });
    return { ...entry, id: stored?.text ?? entry.id, path: masker.whole(nameOf(entry)).toString('latin1') };
  }

  const sides: Record<keyof FileChange, Entry[]> = { before: [], after: [] };
  let holdsSecret = false;
  for (const { before, after } of changes) {
    if (before) sides.before.push(await masked(before));
    if (!after) continue;
    const shown = await masked(after);
    sides.after.push(shown);
    if (shown.id === after.id && shown.path === after.path) continue;
    holdsSecret ||= secrets.some((secret) =>
      [contentOf, nameOf].some((part) => addsSecret(part(before), part(after), secret)),
    );
  }
  const trees = [await treeOf(repo, sides.before), await treeOf(repo, sides.after)];
  const { stdout } = await git(['diff-tree', '-r', '--binary', '--full-index', '--find-renames', ...trees], { repo });
  return { patch: stdout, holdsSecret };
}

function treeOf(repo: string, entries: Entry[]): Promise<string> {
  return withTemporary(join(repo, 'index'), async (index) => {
    const env = { GIT_INDEX_FILE: index };
    const input = Buffer.from(entries.map(({ mode, id, path }) => `${mode} ${id}\t${path}\0`).join(''), 'latin1');
    await git(['update-index', '-z', '--index-info'], { repo, env, input });
    return (await git(['write-tree'], { repo, env })).text;
  });
}
