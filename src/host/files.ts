import { existsSync, linkSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';

export function errorCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code;
}

export function isDiskFull(error: unknown): boolean {
  const { code, errno, stderr } = error as NodeJS.ErrnoException & { stderr?: Buffer };
  // Node 20 has no name for EDQUOT, only its number.
  const quota = process.platform === 'linux' ? -122 : -69;
  return code === 'ENOSPC' || errno === quota || /No space left|quota exceeded/.test(String(stderr));
}

export function readIfThere(file: string): string | undefined {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    if (errorCode(error) === 'ENOENT' || errorCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

export const namesIn = (folder: string): string[] => (existsSync(folder) ? readdirSync(folder) : []);

/** Makes a file with its whole content in one step. Throws EEXIST if somebody else was first. */
export function createExclusively(file: string, content: string): void {
  const draft = `${file}-draft-${process.pid}`;
  try {
    writeFileSync(draft, content, { mode: 0o600 });
    linkSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}
