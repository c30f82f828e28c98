import { createHash } from 'node:crypto';
import { appendFileSync, mkdirSync, readdirSync, rmSync, statSync } from 'node:fs';
import { join, relative } from 'node:path';
import { readIfThere } from '../host/files';
import { DAY } from '../protocol/duration';
import { readStoredJob } from './claims';

/** For runs whose slots nobody came back to release. */
const KEEP_MS = 90 * DAY;

/** Which jobs were sent under a run's slot, so that a later supervisor can still say whether the run has started. */
export class Ledger {
  private readonly folder: string;

  constructor(supervisorFolder: string) {
    this.folder = join(supervisorFolder, 'runs');
    mkdirSync(this.folder, { recursive: true });
    for (const file of readdirSync(this.folder).map((name) => join(this.folder, name))) {
      if (statSync(file).mtimeMs < Date.now() - KEEP_MS) rmSync(file);
    }
  }

  /** The path is kept relative, so that it holds in a copy of the folders. */
  add(runId: string, stateFolder: string): void {
    appendFileSync(this.file(runId), `${relative(this.folder, stateFolder)}\0`);
  }

  mayHaveStarted(runId: string): boolean {
    const paths = readIfThere(this.file(runId))?.split('\0').slice(0, -1) ?? [];
    return paths.some((path) => ['ended', 'held'].includes(readStoredJob(join(this.folder, path)).state));
  }

  forget(runId: string): void {
    rmSync(this.file(runId), { force: true });
  }

  private file(runId: string): string {
    return join(this.folder, createHash('sha256').update(runId).digest('hex'));
  }
}
