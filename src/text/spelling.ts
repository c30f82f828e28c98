import { closest, distance } from 'fastest-levenshtein';

const LONGEST_COMPARED = 80;

const bare = (word: string): string => word.toLowerCase().replace(/[\s_-]/g, '');

/** The choice that `word` is most likely a slip for, if any is close. */
export function nearest(word: string, choices: readonly string[]): string | undefined {
  if (choices.length === 0) return undefined;
  const typed = bare(word.slice(0, LONGEST_COMPARED));
  const bareChoices = choices.map(bare);
  const best = closest(typed, bareChoices);
  return distance(typed, best) <= Math.max(2, typed.length / 3) ? choices[bareChoices.indexOf(best)] : undefined;
}
