export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const UNITS: Record<string, number> = { d: DAY, h: HOUR, m: MINUTE, s: SECOND, ms: 1 };
const PART = /(\d+(?:\.\d+)?) *(ms|[dhms]) */g;

/** Milliseconds in `90s`, `15m` or `1h30m`; NaN for anything else. */
export function parseDuration(text: string): number {
  const lower = text.trim().toLowerCase();
  if (lower === '' || lower.length > 40 || lower.replace(PART, '') !== '') return NaN;
  const parts = [...lower.matchAll(PART)].map(([, amount, unit = '']) => Number(amount) * (UNITS[unit] ?? NaN));
  return Math.round(parts.reduce((sum, part) => sum + part));
}

/** The two largest units, as `1h30m`, `45s` or `120ms`. */
export function formatDuration(ms: number): string {
  if (ms === 0) return '0s';
  if (ms < SECOND) return `${Math.round(ms)}ms`;
  let rest = Math.round(ms / SECOND) * SECOND;
  const parts: string[] = [];
  for (const [unit, size] of Object.entries(UNITS)) {
    const amount = Math.floor(rest / size);
    if (amount > 0 || parts.length > 0) parts.push(amount > 0 ? `${amount}${unit}` : '');
    rest -= amount * size;
  }
  return parts.slice(0, 2).join('');
}
