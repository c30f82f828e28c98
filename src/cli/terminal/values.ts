import { formatDuration, SECOND } from '../../protocol/duration';
import { formatLocal } from '../../schedule/zones';
import { machineZone } from '../zone';
import { dim, paint, type Style, type Text } from './text';
import { dollars, elapsedMs, NONE, type Timed } from '../../text/figures';

/** In `zone`, or else this machine's. */
export const localTime = (instant: string, zone = machineZone()): string => formatLocal(Date.parse(instant), zone);

export function relativeTime(instant: string): string {
  const ahead = Math.round((Date.parse(instant) - Date.now()) / SECOND) * SECOND;
  return ahead > 0 ? `in ${formatDuration(ahead)}` : `${formatDuration(-ahead)} ago`;
}

/** The local time, then UTC where that differs, then how far off it is. */
export function fullTime(instant: string, zone?: string): Text {
  const [local, utc] = [localTime(instant, zone), localTime(instant, 'UTC')];
  const sameDay = local.slice(0, 15) === utc.slice(0, 15);
  const others = [local !== utc && utc.slice(sameDay ? 15 : 0), relativeTime(instant)];
  return [local, dim(` (${others.filter(Boolean).join(', ')})`)];
}

export function elapsed(timed: Timed): string {
  const ms = elapsedMs(timed);
  return ms === null ? NONE : formatDuration(ms);
}

export const usd = (amount: number | null | undefined): string =>
  typeof amount === 'number' ? dollars(amount) : 'unknown';

export function totalCost({ costUsd, runsOfUnknownCost }: { costUsd: number; runsOfUnknownCost: number }): string {
  if (runsOfUnknownCost === 0) return usd(costUsd);
  return costUsd === 0 ? 'unknown' : `${usd(costUsd)} + ${runsOfUnknownCost} unknown`;
}

const STATUS_STYLES: Record<string, Style> = {
  succeeded: 'green',
  failed: 'red',
  running: 'cyan',
  cancelled: 'yellow',
};

export const paintStatus = (status: string, text: string): Text => paint(STATUS_STYLES[status] ?? 'dim', text);

export const outcome = ({ status, reason }: { status: string; reason?: string | null }): Text =>
  paintStatus(status, reason ? `${status} (${reason})` : status);

export const shortCommit = (commit: string | null): string => commit?.slice(0, 10) ?? NONE;
