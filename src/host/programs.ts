import { execFile } from 'node:child_process';
import { accessSync, constants, existsSync, mkdirSync, mkdtempSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, isAbsolute, join } from 'node:path';
import { promisify } from 'node:util';

const CONDA_PACKAGES = {
  temporal: 'temporalio-cli=1.7.0',
  bwrap: 'bubblewrap=0.11.1',
  slirp4netns: 'slirp4netns=1.1.8',
};

export type Program = keyof typeof CONDA_PACKAGES;

export function findOnPath(name: string, path: string = process.env.PATH ?? ''): string | undefined {
  return path
    .split(delimiter)
    .filter((folder) => isAbsolute(folder))
    .map((folder) => join(folder, name))
    .find(isExecutable);
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

export function cacheFolder(): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'matins');
}

/** Finds a program on PATH, or installs its pinned conda-forge build once. Undefined when neither is possible. */
export async function ensureProgram(name: Program, report: (progress: string) => void): Promise<string | undefined> {
  const prefix = join(cacheFolder(), CONDA_PACKAGES[name].replace('=', '-'));
  const cached = join(prefix, 'bin', name);
  const found = findOnPath(name) ?? (existsSync(cached) ? cached : undefined);
  const micromamba = findOnPath('micromamba');
  if (found || !micromamba) return found;

  report(`Installing ${name} from conda-forge, once ...`);
  mkdirSync(cacheFolder(), { recursive: true });
  // A conda prefix cannot be moved, so a link made last is what marks the install as whole.
  const attempt = mkdtempSync(`${prefix}.`);
  const target = join(attempt, 'env');
  try {
    const channel = ['--override-channels', '-c', 'conda-forge'];
    await promisify(execFile)(micromamba, ['create', '-y', '-q', '-p', target, ...channel, CONDA_PACKAGES[name]]);
    symlinkSync(target, prefix);
  } catch (error) {
    rmSync(attempt, { recursive: true, force: true });
    if (!existsSync(cached)) report(`Could not install ${name}: ${(error as Error).message.trim()}`);
  }
  return existsSync(cached) ? cached : undefined;
}
