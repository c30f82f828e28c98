import { constants, existsSync } from 'node:fs';
import { cp, mkdir, open, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { savedIndex } from './checkout';
import { GitError, NO_USER_CONFIG } from './git';
import { borrowObjects, initRepo, isObjectId, replaceFile, withTemporary } from './repo';

/** Runs a command in the sandbox: no network, the checkout as cwd, and the mirror's objects and `writable` mounted. */
export type Contained = (argv: string[], writable: string[]) => Promise<{ exitCode: number; output: string }>;

export interface Workspace {
  mirror: string;
  commit: string;
  folder: string;
  /** A folder for this run that stages never see. */
  scratch: string;
  contained: Contained;
}

/** The old and new versions of the changed files, together. */
export const MAX_CHANGE_BYTES = 100 * 1024 * 1024;
export const MAX_CHANGED_FILES = 10_000;
const MAX_INDEX_BYTES = 512 * 1024 * 1024;
const TOO_LARGE_EXIT = 77;

export function tooLarge(): GitError {
  return new GitError(
    `The change is over the limit of ${MAX_CHANGED_FILES} files or ${MAX_CHANGE_BYTES >> 20} MB. ` +
      'Add build output and downloads to .gitignore, or remove them in the last stage.',
  );
}

// The checkout's own .git is never read, so it does not matter what a stage did to it.
// Lists hold one path a line, quoted by git where need be.
const SCRIPT = String.raw`
set -e
export GIT_DIR="$1" GIT_WORK_TREE="$2" LC_ALL=C
commit=$3 purpose=$4
cd "$GIT_WORK_TREE"
git() { command git -c core.excludesFile=/dev/null -c core.attributesFile=/dev/null "$@"; }

# Find what was touched by comparing raw bytes. Under .gitattributes, a file that was committed with
# the wrong line endings would count as changed although nobody wrote to it.
echo '* -text -ident -working-tree-encoding' > "$GIT_DIR/info/attributes"
[ -f "$GIT_DIR/index" ] || git read-tree "$commit"
git update-index -q --ignore-submodules --refresh
git diff-files --ignore-submodules=dirty --name-only --diff-filter=D > "$GIT_DIR/deleted"
git diff-files --ignore-submodules=dirty --name-only --diff-filter=d > "$GIT_DIR/touched"
rm "$GIT_DIR/info/attributes"

cp -p "$GIT_DIR/index" "$GIT_DIR/staged"
export GIT_INDEX_FILE="$GIT_DIR/staged"
git update-index --force-remove --stdin < "$GIT_DIR/deleted"

# Git stops at a nested repo, unless the index has an entry inside it.
echo .matins-placeholder > "$GIT_DIR/placeholders"
while
  git ls-files --others --exclude-standard > "$GIT_DIR/new"
  sed -n 's|/\("\{0,1\}\)$|/.matins-placeholder\1|p' "$GIT_DIR/new" | grep -vxFf "$GIT_DIR/placeholders" > "$GIT_DIR/nested"
do
  cat "$GIT_DIR/nested" >> "$GIT_DIR/placeholders"
  awk -v id="$commit" '{ print "100644 " id "\t" $0 }' "$GIT_DIR/nested" | git update-index --index-info
done

# A later stage may yet tidy up, so hashing alone gets more room.
if [ "$purpose" = pack ]; then store= room=1; else store=--info-only room=20; fi
{ git ls-files -z --others --exclude-standard; git diff-files -z --ignore-submodules --name-only --diff-filter=d; } |
  xargs -0 ls -ldnq -- /dev/null 2> /dev/null |
  awk -v room=$room '/^[-l]/ { bytes += $5; files++ }
    END { if (bytes > room * ${MAX_CHANGE_BYTES} || files > room * ${MAX_CHANGED_FILES}) exit ${TOO_LARGE_EXIT} }'

git update-index --force-remove --stdin < "$GIT_DIR/placeholders"
cat "$GIT_DIR/touched" "$GIT_DIR/new" | git update-index $store --add --remove --replace --stdin
git write-tree --missing-ok > "$GIT_DIR/tree"

[ "$purpose" = pack ] || exit 0
echo "^$commit^{tree}" | cat "$GIT_DIR/tree" - | git pack-objects --quiet --revs --window=0 --stdout > "$GIT_DIR/pack"
`;

/** Reads a file that sandboxed code may have replaced with a symlink, a FIFO or something huge. */
async function readUntrusted(file: string, maxBytes: number): Promise<{ bytes: Buffer; modifiedMs: number }> {
  const handle = await open(file, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  try {
    const status = await handle.stat();
    if (!status.isFile()) throw new GitError('The sandbox left something other than a file as its result');
    if (status.size > maxBytes) throw tooLarge();
    return { bytes: await handle.readFile(), modifiedMs: status.mtimeMs };
  } finally {
    await handle.close();
  }
}

/** Hashes the working folder inside the sandbox. For `pack`, also gives the objects that the commit lacks. */
export function readWorkingFolder(
  { mirror, commit, folder, scratch, contained }: Workspace,
  purpose: 'hash' | 'pack',
): Promise<{ tree: string; pack?: Buffer }> {
  const index = savedIndex(scratch, commit);
  return withTemporary(join(scratch, 'sandboxed'), async (repo) => {
    await initRepo(repo, commit);
    await borrowObjects(repo, mirror);
    await mkdir(join(repo, 'info'));
    if (existsSync(index)) await cp(index, join(repo, 'index'), { preserveTimestamps: true });

    // From here on the sandbox has written to `repo`, and the worker runs no git in it.
    const env = Object.entries(NO_USER_CONFIG).map(([name, value]) => `${name}=${value}`);
    const argv = ['env', ...env, 'sh', '-c', SCRIPT, 'sh', repo, folder, commit, purpose];
    const { exitCode, output } = await contained(argv, [repo]);
    if (exitCode === TOO_LARGE_EXIT) throw tooLarge();
    if (exitCode !== 0) {
      throw new GitError(`Could not read the checkout (exit code ${exitCode}): ${output.trim().slice(-600)}`);
    }
    const tree = (await readUntrusted(join(repo, 'tree'), 1024)).bytes.toString().trim();
    if (!isObjectId(tree)) throw new GitError('The sandbox gave no tree id for the checkout');
    if (purpose === 'pack') {
      return { tree, pack: (await readUntrusted(join(repo, 'pack'), 2 * MAX_CHANGE_BYTES)).bytes };
    }

    // The refreshed index spares the next call from reading files again. Only the sandbox ever parses it.
    const { bytes, modifiedMs } = await readUntrusted(join(repo, 'index'), MAX_INDEX_BYTES);
    await replaceFile(index, async (draft) => {
      await writeFile(draft, bytes);
      await utimes(draft, new Date(), Math.floor(modifiedMs / 1000));
    });
    return { tree };
  });
}
