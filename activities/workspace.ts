import { randomUUID } from 'node:crypto';
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { namesIn } from '../src/host/files';
import type { Home } from '../src/host/home';
import type { Site } from './site';

/** Says whose a workspace is. It is beside the folders that stages see, never in one. */
export interface Tenancy {
  runId: string;
  ticket: number;
  startAt: number;
  mirror?: string;
}

const TENANCY = 'run.json';

export const checkoutFolder = (home: Home, runId: string): string => home.work(runId, 'checkout');
export const outputsFolder = (home: Home, runId: string): string => home.work(runId, 'outputs');
/** The runner's own git data for this run. */
export const scratchFolder = (home: Home, runId: string): string => home.work(runId, 'scratch');

export function openWorkspace(home: Home, tenancy: Tenancy): void {
  mkdirSync(checkoutFolder(home, tenancy.runId), { recursive: true, mode: 0o700 });
  writeFileSync(home.work(tenancy.runId, TENANCY), JSON.stringify(tenancy));
}

function readTenancy(folder: string): Tenancy | undefined {
  try {
    return JSON.parse(readFileSync(join(folder, TENANCY), 'utf8')) as Tenancy;
  } catch {
    // Being made or removed right now.
    return undefined;
  }
}

export function noteMirror(home: Home, runId: string, mirror: string): void {
  const tenancy = readTenancy(home.work(runId));
  if (tenancy) openWorkspace(home, { ...tenancy, mirror });
}

export function listWorkspaces(home: Home): Tenancy[] {
  const root = home.path('work');
  return namesIn(root).flatMap((name) => readTenancy(join(root, name)) ?? []);
}

/** Ends what the run still has going here, and frees its slot and its folder. A late call for an old ticket does nothing. */
export async function closeWorkspace({ home, supervisor, log }: Site, runId: string, ticket: number): Promise<void> {
  const folder = home.work(runId);
  if ((readTenancy(folder)?.ticket ?? ticket) > ticket) return;
  await supervisor.releaseSlot(runId);
  if (!existsSync(folder)) return;
  // Removing a large checkout takes long, and renaming needs no free space.
  const discarded = home.path('work', `${DISCARDED}${randomUUID()}`);
  renameSync(folder, discarded);
  await rm(join(discarded, TENANCY), { force: true });
  removeFolder(discarded).catch((error: unknown) => log.warn({ err: error }, 'A workspace could not be removed'));
}

export const DISCARDED = '.discarded-';

export async function removeFolder(folder: string): Promise<void> {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true });
  // Some tools, Go among them, leave folders that even their owner may not write to.
  await remove().catch(() => promisify(execFile)('chmod', ['-R', 'u+rwX', folder]).then(remove, remove));
}
