import type { Policy, Stage } from '../protocol/definition';
import { DAY, MINUTE, parseDuration } from '../protocol/duration';
import { toWall } from './clock';
import { parseCron } from './cron';
import { neverFires } from './firings';
import { firingsAfter, LARGEST_SEASONAL_SHIFT } from './walk';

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

/** Whether its times of day alone show that a cron fires, and never within `ms`. Most do, which spares loading zone data. */
export function isPlainlySpaced(cron: string, ms: number): boolean {
  const { times, fixed } = parseCron(cron);
  const [first = 0] = times;
  const outlastsClockChanges = fixed || times.some((time) => time - first >= LARGEST_SEASONAL_SHIFT);
  return outlastsClockChanges && times.every((time, index) => (times[index + 1] ?? first + DAY) - time >= ms);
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
