import { SECOND } from '../protocol/duration';
import { stableFraction } from '../rules/hash';

/** The automation's place in [0, spreadMs), in whole seconds. */
export function spreadOffset(id: string, spreadMs: number): number {
  return Math.floor((stableFraction(id) * spreadMs) / SECOND) * SECOND;
}
