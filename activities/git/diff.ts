import { git } from './git';

/** `path` is bytes held as Latin-1, so that a name in any encoding passes through whole. */
export interface Entry {
  mode: string;
  id: string;
  path: string;
}

export interface FileChange {
  before?: Entry;
  after?: Entry;
}

const ABSENT = '000000';
const SUBMODULE = '160000';

export async function listChanges(repo: string, from: string, to: string): Promise<FileChange[]> {
  const { stdout } = await git(['diff-tree', '-r', '-z', '--find-renames', from, to], { repo });
  const fields = stdout.toString('latin1').split('\0').slice(0, -1).reverse();
  const entry = (mode = '', id = '', path = ''): Entry | undefined =>
    mode === ABSENT ? undefined : { mode, id, path };
  const changes: FileChange[] = [];
  while (fields.length > 0) {
    const [oldMode, newMode, oldId, newId, status] = fields.pop()!.slice(1).split(' ');
    const oldPath = fields.pop();
    const newPath = status?.startsWith('R') ? fields.pop() : oldPath;
    changes.push({ before: entry(oldMode, oldId, oldPath), after: entry(newMode, newId, newPath) });
  }
  return changes;
}

export async function differingPaths(repo: string, from: string, to: string): Promise<string[]> {
  const { stdout } = await git(['diff-tree', '-r', '-z', '--name-only', '--no-renames', from, to], { repo });
  return stdout.toString().split('\0').slice(0, -1);
}

export function blobIds(changes: FileChange[]): string[] {
  return changes
    .flatMap(({ before, after }) => [before, after])
    .flatMap((entry) => (entry && entry.mode !== SUBMODULE ? [entry.id] : []));
}

export async function totalSize(repo: string, ids: string[]): Promise<number> {
  const input = ids.map((id) => `${id}\n`).join('');
  const { text } = await git(['cat-file', '--batch-check=%(objectsize)'], { repo, input });
  return text.split('\n').reduce((sum, size) => sum + Number(size), 0);
}

export async function readBlobs(repo: string, ids: string[]): Promise<Map<string, Buffer>> {
  const input = ids.map((id) => `${id}\n`).join('');
  const { stdout } = await git(['cat-file', '--batch=%(objectsize)'], { repo, input });
  let offset = 0;
  return new Map(
    ids.map((id) => {
      const start = stdout.indexOf('\n', offset) + 1;
      const end = start + Number(stdout.toString('latin1', offset, start));
      offset = end + 1;
      return [id, stdout.subarray(start, end)];
    }),
  );
}
