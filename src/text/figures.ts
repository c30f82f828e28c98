// How the terminal and the dashboard both show a figure.

export const NONE = '–';

export const dollars = (usd: number): string => (usd > 0 && usd < 0.01 ? '<$0.01' : `$${usd.toFixed(2)}`);

/** Only a clean record reads 100%, and only one with no success 0%. */
export function successRate(rate: number | null): string {
  if (rate === null) return 'no result yet';
  return `${Number.isInteger(rate) ? rate * 100 : Math.min(Math.max(Math.round(rate * 100), 1), 99)}%`;
}

export interface Timed {
  startedAt?: string | null;
  finishedAt?: string | null;
}

/** So far, for one that is still going. */
export const elapsedMs = ({ startedAt, finishedAt }: Timed): number | null =>
  startedAt ? Math.max((finishedAt ? Date.parse(finishedAt) : Date.now()) - Date.parse(startedAt), 0) : null;
