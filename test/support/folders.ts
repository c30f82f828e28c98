import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const made: string[] = [];
process.on('exit', removeTempFolders);

export function tempFolder() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'matins-')));
  made.push(folder);
  return folder;
}

export function removeTempFolders() {
  for (const folder of made.splice(0)) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
