import { createHash } from 'node:crypto';
import { SECOND } from '../protocol/duration';

/** The automation's place in [0, spreadMs), in whole seconds. */
export function spreadOffset(id: string, spreadMs: number): number {
  if (spreadMs <= 0) return 0;
  const share = createHash('sha256').update(id).digest().readUInt32BE() / 2 ** 32;
  return Math.floor((share * spreadMs) / SECOND) * SECOND;
}
