import { execFile, execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { captureChange } from '../../activities/git/change';
import { checkOut } from '../../activities/git/checkout';
import { updateMirror } from '../../activities/git/mirror';
import type { Contained } from '../../activities/git/snapshot';
import { tempFolder } from '../support/folders';

const env = { PATH: process.env.PATH };

/** A run's checkout with the sandbox off. */
export async function startRun(url: string, mirrors = tempFolder()) {
  const base = tempFolder();
  const [folder, scratch, patchFile] = [join(base, 'work'), join(base, 'scratch'), join(base, 'change.patch')];
  const head = await updateMirror(mirrors, url);
  await checkOut({ ...head, url, folder, scratch });
  const contained: Contained = ([program, ...args]) =>
    new Promise((resolve) =>
      execFile(program, args, { cwd: folder, env }, (error, stdout, stderr) =>
        resolve({ exitCode: Number(error?.code ?? 0), output: stdout + stderr }),
      ),
    );
  const workspace = { ...head, folder, scratch, patchFile, contained };
  return {
    ...workspace,
    stage: (command: string) => execFileSync('sh', ['-ec', command], { cwd: folder, env, stdio: 'pipe' }).toString(),
    capture: (secrets: string[] = []) => captureChange({ ...workspace, secrets }),
  };
}
