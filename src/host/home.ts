import { createHash, randomBytes } from 'node:crypto';
import {
  accessSync,
  constants,
  existsSync,
  linkSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { homedir, hostname } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { refusal } from '../protocol/problems';
import { readIfThere } from './files';

/** Where things live under MATINS_HOME. Nothing stored there names its own path, so the folder can be moved. */
export class Home {
  readonly root: string;

  constructor(root: string | undefined = process.env.MATINS_HOME) {
    this.root = resolve(root || join(homedir(), '.matins'));
  }

  path(...parts: string[]): string {
    return join(this.root, ...parts);
  }

  /** Makes the folder, or says why nothing can be kept in it. */
  prepare(): void {
    try {
      mkdirSync(this.root, { recursive: true, mode: 0o700 });
      accessSync(this.root, constants.W_OK);
    } catch (error) {
      const message = `Matins cannot keep its state in ${this.root} (${(error as Error).message}). Name a folder that you may write to.`;
      throw refusal('invalid_settings', message, 'MATINS_HOME');
    }
  }

  /** What is kept of a run after it ends: logs, its change, agents' transcripts. */
  kept(runId: string, ...parts: string[]): string {
    return this.path('runs', folderName(runId), ...parts);
  }

  /** What a run needs while it is open, and is removed after. */
  work(runId: string, ...parts: string[]): string {
    return this.path('work', folderName(runId), ...parts);
  }

  /** Names this folder's disk to the fleet. Undefined until a worker has run here. */
  get hostId(): string | undefined {
    return readIfThere(this.path('host'))?.trim();
  }

  ensureHostId(): string {
    const machine = hostname()
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .slice(0, 30);
    return this.once('host', () => `${machine}-${randomBytes(4).toString('hex')}`);
  }

  /** A value that is made on first use and then never changes, also when two processes race to make it. */
  once(name: string, make: () => string): string {
    const file = this.path(name);
    if (!existsSync(file)) {
      this.prepare();
      const draft = writeDraft(file, `${make()}\n`);
      try {
        linkSync(draft, file);
      } catch (error) {
        if (!existsSync(file)) throw error;
      } finally {
        rmSync(draft);
      }
    }
    return readFileSync(file, 'utf8').trim();
  }
}

function writeDraft(file: string, text: string): string {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  const draft = `${file}.${randomBytes(4).toString('hex')}`;
  writeFileSync(draft, text, { mode: 0o600 });
  return draft;
}

/** Replaces a file whole, readable by its owner only. */
export function writePrivate(file: string, text: string): void {
  renameSync(writeDraft(file, text), file);
}

/** Readable, and free of the `:` that would split a PATH entry made from it. */
function folderName(runId: string): string {
  const digest = createHash('sha256').update(runId).digest('hex').slice(0, 10);
  return `${runId.replace(/[^A-Za-z0-9_]+/g, '-').slice(0, 100)}-${digest}`;
}
