import type { Policy, Stage } from '../protocol/definition';
import { MINUTE, parseDuration } from '../protocol/duration';
import { toWall } from './clock';
import { parseCron } from './cron';
import { neverFires } from './firings';
import { firingsAfter } from './walk';

export const AGENT_FLOOR_MS = 15 * MINUTE;
const SHELL_FLOOR_MS = 5 * MINUTE;
const FIRINGS_JUDGED = 64;

/** Whether any firing may start an agent. A long cooldown on every agent stage paces them already. */
export function hasUnpacedAgent(stages: Pick<Stage, 'agent' | 'cooldown'>[]): boolean {
  return stages.some(({ agent, cooldown = '0s' }) => agent !== undefined && parseDuration(cooldown) < AGENT_FLOOR_MS);
}

export function floorMs(stages: Pick<Stage, 'agent' | 'cooldown'>[], policy: Policy): number {
  return policy.minIntervalMs ?? (hasUnpacedAgent(stages) ? AGENT_FLOOR_MS : SHELL_FLOOR_MS);
}

export interface Gap {
  ms: number;
  /** The clock reading at which the gap begins. */
  fromWall: number;
}

/** The shortest gap among the next 64 firings, on the wall clock so that no clock change can narrow it. */
export function shortestGap(cron: string, zone: string, now: number): Gap {
  const parsed = parseCron(cron);
  if (firingsAfter(parsed, zone, now, 1).length === 0) throw neverFires(cron, zone);
  let shortest: Gap = { ms: Infinity, fromWall: now };
  let previous = -Infinity;
  for (const wall of firingsAfter(parsed, 'UTC', toWall(now, zone), FIRINGS_JUDGED)) {
    if (wall - previous < shortest.ms) shortest = { ms: wall - previous, fromWall: previous };
    previous = wall;
  }
  return shortest;
}
