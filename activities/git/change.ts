import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { readIfThere } from '../../src/host/files';
import type { Change } from '../../src/protocol/publish';
import { describeOmissions } from '../../src/publish/omissions';
import { maskText } from '../../src/supervisor/masker';
import { blobIds, listChanges, totalSize } from './diff';
import { git, GitError } from './git';
import { maskedPatch } from './patch';
import { borrowObjects, buildOnce, explained, initRepo, remove, replaceFile } from './repo';
import { readWorkingFolder, tooLarge, type Workspace } from './snapshot';
import { MAX_CHANGE_BYTES, MAX_CHANGED_FILES } from './snapshot-script';

/** The tree id of the working folder as it stands: tracked and untracked files, less what .gitignore names. */
export function snapshot(workspace: Workspace): Promise<string> {
  return explained('Could not read the checkout', async () => (await readWorkingFolder(workspace, 'hash')).tree);
}

/** Holds a captured tree. No stage has seen it, so the worker may run git in it. */
export function changeRepo(scratch: string, tree: string): string {
  return join(scratch, `change-${tree}.git`);
}

const omissionsFile = (repo: string): string => join(repo, 'omissions');

/** What the stages did that the tree in this change repo lacks, in words. */
export function readOmissions(repo: string): string | undefined {
  return readIfThere(omissionsFile(repo));
}

/** Saves the working folder's change for publishing, and writes it to `patchFile` with secrets masked. Null for none. */
export function captureChange(request: Workspace & { secrets: string[]; patchFile: string }): Promise<Change | null> {
  const { mirror, commit, scratch, secrets, patchFile } = request;
  return explained("Could not save the run's change", async () => {
    const { tree, pack, leftOut } = await readWorkingFolder(request, 'pack');
    const omissions = leftOut && describeOmissions(leftOut.toString(), (path) => maskText(path, secrets));
    if (tree === (await git(['rev-parse', `${commit}^{tree}`], { repo: mirror })).text) {
      await remove(patchFile);
      if (omissions) throw new GitError(omissions);
      return null;
    }

    const repo = changeRepo(scratch, tree);
    await buildOnce(repo, async (draft) => {
      await initRepo(draft, commit);
      await borrowObjects(draft, mirror);
      // A small pack can unfold into objects of any size.
      const env = { GIT_ALLOC_LIMIT: String(2 * MAX_CHANGE_BYTES) };
      await git(['index-pack', '--stdin', '--strict'], { repo: draft, input: pack, env });
      const type = await git(['cat-file', '-t', tree], { repo: draft });
      if (type.text !== 'tree') throw new GitError('The sandbox gave no tree id for the checkout');
      if (omissions) await writeFile(omissionsFile(draft), omissions);
    });

    const changes = await listChanges(repo, commit, tree);
    if (changes.length > MAX_CHANGED_FILES || (await totalSize(repo, blobIds(changes))) > MAX_CHANGE_BYTES) {
      throw tooLarge();
    }
    const { patch, holdsSecret } = await maskedPatch(repo, changes, secrets);
    // `git apply` passes over whatever comes before the first file.
    const preface = omissions ? `# ${omissions}\n` : '';
    await replaceFile(patchFile, (draft) => writeFile(draft, [preface, patch], { mode: 0o600 }));

    const { text: stat } = await git(['diff-tree', '-r', '--shortstat', '--find-renames', commit, tree], { repo });
    const lines = (pattern: RegExp): number => Number(pattern.exec(stat)?.[1] ?? 0);
    return {
      tree,
      files: changes.length,
      insertions: lines(/(\d+) insertion/),
      deletions: lines(/(\d+) deletion/),
      holdsSecret,
    };
  });
}
