const SHOWN_LENGTH = 80;

export const plural = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? '' : 's'}`;

/** As `a, b, c and 2 more`. */
export function someOf(names: string[], most = 3): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ` and ${names.length - most} more` : '');
}

export const shellQuote = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** One UTF-16 unit, as JSON escapes it. */
export const unicodeEscape = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** A user's value for a message: quoted, short, and with nothing that a terminal would act on or hide. */
export function quote(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'object' && value !== null) return 'a mapping';
  if (typeof value !== 'string') return String(value);
  const shown = value.length > SHOWN_LENGTH ? `${value.slice(0, SHOWN_LENGTH)}…` : value;
  return JSON.stringify(shown).replace(/[\p{Cc}\p{Cf}\u00a0\u2028\u2029]/gu, unicodeEscape);
}
