import { constants, existsSync } from 'node:fs';
import { chmod, cp, mkdir, open, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { savedIndex } from './checkout';
import { GitError, NO_USER_CONFIG } from './git';
import { borrowObjects, initRepo, isObjectId, replaceFile, withTemporary } from './repo';
import { MAX_CHANGE_BYTES, MAX_CHANGED_FILES, SCRIPT, TOO_LARGE_EXIT } from './snapshot-script';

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

const MAX_INDEX_BYTES = 512 * 1024 * 1024;

export function tooLarge(): GitError {
  return new GitError(
    `The change is over the limit of ${MAX_CHANGED_FILES} files or ${MAX_CHANGE_BYTES >> 20} MB. ` +
      'Add build output and downloads to .gitignore, or remove them in the last stage.',
  );
}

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

/**
 * Hashes the working folder inside the sandbox. For `pack`, which comes after the last stage, also gives the objects
 * that the commit lacks and the list of what was left out.
 */
export function readWorkingFolder(
  { mirror, commit, folder, scratch, contained }: Workspace,
  purpose: 'hash' | 'pack',
): Promise<{ tree: string; pack?: Buffer; leftOut?: Buffer }> {
  const index = savedIndex(scratch, commit);
  return withTemporary(join(scratch, 'sandboxed'), async (repo) => {
    await initRepo(repo, commit);
    await borrowObjects(repo, mirror);
    await mkdir(join(repo, 'info'));
    if (existsSync(index)) await cp(index, join(repo, 'index'), { preserveTimestamps: true });
    // The sandbox cannot even start in a folder that a stage has closed.
    if (purpose === 'pack') await chmod(folder, 0o700);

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
      const pack = await readUntrusted(join(repo, 'pack'), 2 * MAX_CHANGE_BYTES);
      const leftOut = await readUntrusted(join(repo, 'left-out'), MAX_CHANGE_BYTES);
      return { tree, pack: pack.bytes, leftOut: leftOut.bytes };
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
