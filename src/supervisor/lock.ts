import { readdirSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { createExclusively, errorCode, readIfThere } from '../host/files';
import { isAlive, processIdentity } from '../host/process';

/**
 * Makes this process the folder's only supervisor, or says that another is. A dead owner's lock is not removed to
 * take it, since two could do that at once. The next number is taken instead, and the highest number rules.
 */
export function lockFolder(folder: string): boolean {
  const file = (generation: number): string => join(folder, `lock.${generation}`);
  const generations = (): number[] => readdirSync(folder).map((name) => Number(/^lock\.(\d+)$/.exec(name)?.[1] ?? 0));
  // A lock that came with a copy of the folder belongs to the original.
  const place = String(statSync(folder).ino);

  const last = Math.max(0, ...generations());
  const [owner, ownersPlace] = readIfThere(file(last))?.split(' ') ?? [];
  if (owner && ownersPlace === place && isAlive(owner)) return false;
  try {
    createExclusively(file(last + 1), `${processIdentity(process.pid)} ${place}`);
  } catch (error) {
    if (errorCode(error) === 'EEXIST') return false;
    throw error;
  }
  if (Math.max(...generations()) > last + 1) return false;
  for (const generation of generations()) if (generation <= last) rmSync(file(generation), { force: true });
  return true;
}
