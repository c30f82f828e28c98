import { execFileSync } from 'node:child_process';
import { closeSync, constants, mkdtempSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';

export interface Pipe {
  read: number;
  write: number;
}

const BATCH = 64;

/**
 * Real pipes. Node gives a child sockets, which Linux cannot open by name, so that `echo > /dev/stderr` would fail.
 * Node has no call for a pipe either, hence named ones, made in batches and unlinked at once.
 */
export class PipeSupply {
  private readonly spare: Pipe[] = [];

  constructor(private readonly folder: string) {}

  takeTwo(): [Pipe, Pipe] {
    if (this.spare.length < 2) this.refill();
    return [this.spare.pop()!, this.spare.pop()!];
  }

  private refill(): void {
    const scratch = mkdtempSync(join(this.folder, 'pipes-'));
    try {
      const names = Array.from({ length: BATCH }, (_, index) => join(scratch, String(index)));
      execFileSync('mkfifo', names, { stdio: 'pipe' });
      for (const name of names) {
        const read = openSync(name, constants.O_RDONLY | constants.O_NONBLOCK);
        try {
          this.spare.push({ read, write: openSync(name, constants.O_WRONLY) });
        } catch (error) {
          closeSync(read);
          throw error;
        }
      }
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  }
}
