import { closest, distance } from 'fastest-levenshtein';

const SHOWN_LENGTH = 80;

/** A user's value for a message: quoted, short, and with nothing that a terminal would act on or hide. */
export function quote(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (typeof value === 'object' && value !== null) return 'a mapping';
  if (typeof value !== 'string') return String(value);
  const shown = value.length > SHOWN_LENGTH ? `${value.slice(0, SHOWN_LENGTH)}…` : value;
  return JSON.stringify(shown).replace(
    /[\p{Cc}\p{Cf}\u00a0\u2028\u2029]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

const bare = (word: string): string => word.toLowerCase().replace(/[\s_-]/g, '');

/** The choice that `word` is most likely a slip for, if any is close. */
export function nearest(word: string, choices: readonly string[]): string | undefined {
  if (choices.length === 0) return undefined;
  const typed = bare(word.slice(0, SHOWN_LENGTH));
  const bareChoices = choices.map(bare);
  const best = closest(typed, bareChoices);
  return distance(typed, best) <= Math.max(2, typed.length / 3) ? choices[bareChoices.indexOf(best)] : undefined;
}
