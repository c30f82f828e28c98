import { appendFile, cp, mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { git, withoutCredentials } from './git';
import { borrowObjects, buildOnce, explained, initRepo, remove, replaceFile } from './repo';

export interface CheckoutRequest {
  mirror: string;
  commit: string;
  branch: string;
  url: string;
  folder: string;
  /** Where to keep a copy of the index, which spares `snapshot` from reading files that nobody has touched. */
  scratch?: string;
}

export function savedIndex(scratch: string, commit: string): string {
  return join(scratch, `index-${commit}`);
}

const quoted = (value: string): string => `"${value.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;

/** Makes `folder` a fresh checkout that borrows the mirror's objects and shares no file with it. */
export function checkOut(request: CheckoutRequest): Promise<void> {
  return explained(`Could not check out ${withoutCredentials(request.url)}`, async () => {
    await remove(request.folder);
    // Built elsewhere, because the git process of a killed worker may still be writing its own try.
    await buildOnce(request.folder, (draft) => fill({ ...request, folder: draft }));
  });
}

async function fill({ mirror, commit, branch, url, folder, scratch }: CheckoutRequest): Promise<void> {
  const repo = join(folder, '.git');
  await initRepo(folder, commit, [`--initial-branch=${branch}`]);
  await borrowObjects(repo, mirror);

  // Written as files, because each git process would add to a run's lateness.
  const tags = await git(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/tags'], { repo: mirror });
  const branches = `${commit} refs/heads/${branch}\n${commit} refs/remotes/origin/${branch}\n`;
  await writeFile(join(repo, 'packed-refs'), Buffer.concat([Buffer.from(branches), tags.stdout]));
  await mkdir(join(repo, 'refs/remotes/origin'), { recursive: true });
  await writeFile(join(repo, 'refs/remotes/origin/HEAD'), `ref: refs/remotes/origin/${branch}\n`);
  await appendFile(
    join(repo, 'config'),
    `[user]\n\tname = Matins stage\n\temail = stage@matins.invalid\n` +
      `[remote "origin"]\n\turl = ${quoted(withoutCredentials(url))}\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n` +
      `[branch ${quoted(branch)}]\n\tremote = origin\n\tmerge = ${quoted(`refs/heads/${branch}`)}\n`,
  );
  await git(['read-tree', '--reset', '-u', commit], { repo, env: { GIT_WORK_TREE: folder } });

  if (scratch === undefined) return;
  // Git judges from an index's own time which of its entries it cannot trust.
  await replaceFile(savedIndex(scratch, commit), (draft) =>
    cp(join(repo, 'index'), draft, { preserveTimestamps: true }),
  );
}
