import { appendFileSync, mkdirSync, renameSync, rmSync } from 'node:fs';
import { open, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { createExclusively, readIfThere } from '../host/files';
import { bootId, isAlive, processIdentity } from '../host/process';
import type { JobResult } from './protocol';

// A state folder holds `claim` (the owner, the boot and, once it is released, the start, a line each) and `result.json`.

export type StoredJob =
  | { state: 'unclaimed' }
  /** Its supervisor died before starting it, so it may be claimed again. */
  | { state: 'abandoned' }
  /** By some other supervisor, which is alive. */
  | { state: 'held' }
  | { state: 'ended'; result: JobResult };

let self: string | undefined;
const ownIdentity = (): string | undefined => (self ??= processIdentity(process.pid));

export function readStoredJob(stateFolder: string): StoredJob {
  const claim = readIfThere(join(stateFolder, 'claim'));
  const [owner = '', boot, start] = claim?.split('\n') ?? [];
  // Asked before the result is read, which the owner may write as its last act.
  const held = owner !== ownIdentity() && isAlive(owner);
  const result = readIfThere(join(stateFolder, 'result.json'));
  if (result) return { state: 'ended', result: JSON.parse(result) as JobResult };
  if (claim === undefined) return { state: 'unclaimed' };
  if (held) return { state: 'held' };
  // The start is not flushed, so its absence proves nothing once the machine has gone down.
  if (!start && boot === bootId()) return { state: 'abandoned' };
  return { state: 'ended', result: { kind: 'lost', startedAt: start ? Number(start) : undefined } };
}

async function flush(path: string): Promise<void> {
  const file = await open(path, 'r');
  await file.sync().finally(() => file.close());
}

export function claim(stateFolder: string): { flushed: Promise<unknown> } {
  const firstMade = mkdirSync(stateFolder, { recursive: true, mode: 0o700 });
  const changed = [join(stateFolder, 'claim'), stateFolder];
  createExclusively(changed[0]!, `${ownIdentity()}\n${bootId()}\n`);
  while (firstMade && changed.at(-1)!.length >= firstMade.length) changed.push(dirname(changed.at(-1)!));
  return { flushed: Promise.all(changed.map(flush)) };
}

export function markStarted(stateFolder: string, startedAt: number): void {
  appendFileSync(`${stateFolder}/claim`, `${startedAt}\n`);
}

export function removeClaim(stateFolder: string): void {
  rmSync(join(stateFolder, 'claim'), { force: true });
}

export async function saveResult(stateFolder: string, result: JobResult): Promise<void> {
  const draft = join(stateFolder, 'result.draft');
  await writeFile(draft, JSON.stringify(result), { mode: 0o600 });
  await flush(draft);
  renameSync(draft, join(stateFolder, 'result.json'));
}
