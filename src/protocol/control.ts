import type { Hold } from '../model/fleet';
import type { Policy } from './definition';

/** What every admission reads. It is in the control workflow's memo, so reading costs one call and no worker. */
export interface ControlMemo {
  holds: Hold[];
  /** When each credential's usage limit lifts. */
  quotas: Record<string, number>;
  /** The rules of the worker that started last, so that clients check recipes as it would. */
  policy?: Policy;
}

export interface Reservation {
  runId: string;
  /** The UTC date whose budget pays. */
  day: string;
  usd: number;
  dailyUsd: number;
}

export const CONTROL_MESSAGES = {
  announce: 'announce',
  hold: 'hold',
  release: 'release',
  reserve: 'reserve',
  settle: 'settle',
  quota: 'quota',
  ping: 'ping',
} as const;

export type HoldTarget = Pick<Hold, 'repo' | 'tenant'>;

export const sameTarget = (one: HoldTarget, other: HoldTarget): boolean =>
  one.repo === other.repo && one.tenant === other.tenant;

export function covers(hold: HoldTarget, subject: { scope: string; tenant?: string }): boolean {
  return (hold.repo ?? subject.scope) === subject.scope && (hold.tenant ?? subject.tenant) === subject.tenant;
}

export function describeTarget({ repo, tenant }: HoldTarget): string {
  return (
    [repo && `the repo "${repo}"`, tenant && `the tenant "${tenant}"`].filter(Boolean).join(' of ') || 'everything'
  );
}

export function describeHold(hold: Hold): string {
  const flags = `${hold.repo ? ` --repo ${hold.repo}` : ''}${hold.tenant ? ` --tenant ${hold.tenant}` : ''}`;
  return `A hold is on ${describeTarget(hold)} (${hold.reason}). \`matins release${flags}\` lifts it.`;
}
