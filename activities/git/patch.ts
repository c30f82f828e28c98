import { join } from 'node:path';
import { blobIds, readBlobs, type Entry, type FileChange } from './diff';
import { git } from './git';
import { withTemporary } from './repo';

const maskText = (text: string, secrets: string[]): string =>
  secrets.filter(Boolean).reduce((masked, secret) => masked.replaceAll(secret, '***'), text);
const stars = (text: string): number => text.split('***').length;

/**
 * Masks the files and then compares them, because a finished patch hides a secret from the masker:
 * it compresses binary files, escapes names, and puts a sign before each line of a value that has several.
 */
export async function maskedPatch(
  repo: string,
  changes: FileChange[],
  secrets: string[],
): Promise<{ patch: Buffer; holdsSecret: boolean }> {
  const secretBytes = secrets.map((secret) => Buffer.from(secret).toString('latin1'));
  const blobs = secrets.length > 0 ? await readBlobs(repo, blobIds(changes)) : new Map<string, string>();

  /** Adds the masked entry to `side`, and counts the secrets in it. */
  async function mask(entry: Entry | undefined, side: Entry[]): Promise<number> {
    if (!entry) return 0;
    const content = blobs.get(entry.id) ?? '';
    const masked = maskText(content, secretBytes);
    const path = maskText(entry.path, secretBytes);
    if (masked === content) side.push({ ...entry, path });
    else {
      const stored = await git(['hash-object', '-w', '--stdin'], { repo, input: Buffer.from(masked, 'latin1') });
      side.push({ ...entry, path, id: stored.text });
    }
    const count = (text: string, hidden: string): number =>
      text === hidden ? 0 : Math.max(1, stars(hidden) - stars(text));
    return count(content, masked) + count(entry.path, path);
  }

  const before: Entry[] = [];
  const after: Entry[] = [];
  let holdsSecret = false;
  for (const change of changes) {
    // A value that the repo held already is not this change's leak.
    if ((await mask(change.after, after)) > (await mask(change.before, before))) holdsSecret = true;
  }
  const trees = [await treeOf(repo, before), await treeOf(repo, after)];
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
