import { posix } from 'node:path';
import { git, GitError } from './git';
import { assertCommitId } from './repo';

const refuse = (path: string, cause: string): GitError => new GitError(`${JSON.stringify(path)} ${cause}`);

function inTree(path: string): string {
  const plain = posix.normalize(path);
  if (/^(\/|\.\.(\/|$))/.test(plain)) throw refuse(path, "is outside the repo: give a path from the repo's root");
  if (/\p{Cc}/u.test(plain)) throw refuse(path, 'has a control character in its name');
  if (/^\.\/?$/.test(plain)) throw refuse(path, 'is not a file');
  return plain;
}

/** What `git cat-file --batch-check` found for each path, as blob ids. */
function blobsIn(answer: string[], paths: string[], maxBytes: number): (string | undefined)[] {
  return paths.map((path) => {
    const line = answer.shift() ?? '';
    if (line.startsWith('symlink ')) throw refuse(path, 'is a symlink that leads out of the repo');
    if (line.startsWith('loop ')) throw refuse(path, 'is a symlink that leads round in a circle');
    // These two repeat the name on a line of its own.
    if (/^(dangling|notdir) /.test(line)) return void answer.shift();
    if (line.endsWith(' missing')) return undefined;
    const [blob, type, size] = line.split(' ');
    if (type !== 'blob') throw refuse(path, 'is not a file');
    if (Number(size) > maxBytes) throw refuse(path, `has ${size} bytes, and the limit is ${maxBytes}`);
    return blob;
  });
}

/** Each file's text at a commit, or undefined where there is none. Symlinks are followed inside the tree only. */
export async function readFilesAt(
  mirror: string,
  commit: string,
  paths: string[],
  maxBytes: number,
): Promise<(string | undefined)[]> {
  assertCommitId(commit);
  const { text } = await git(['cat-file', '--batch-check', '--follow-symlinks'], {
    repo: mirror,
    input: `${commit}\n${paths.map((path) => `${commit}:${inTree(path)}\n`).join('')}`,
  });
  const [commitLine = '', ...answer] = text.split('\n');
  if (commitLine.endsWith(' missing')) throw new GitError(`The mirror does not have commit ${commit}`);
  return Promise.all(
    blobsIn(answer, paths, maxBytes).map(
      async (blob) =>
        blob && new TextDecoder().decode((await git(['cat-file', 'blob', blob], { repo: mirror })).stdout),
    ),
  );
}
