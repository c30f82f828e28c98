import { stripVTControlCharacters } from 'node:util';

const MAX_TEXT = 2000;
const MAX_ITEMS = 50;
const MAX_ANSWER = 24_000;

/** Cuts the middle out of long text, since a log's cause may be at either end. */
export function boundText(text: string, most: number): string {
  const plain = stripVTControlCharacters(text);
  if (plain.length <= most) return plain;
  // A cut can halve an emoji, and some models' APIs refuse a request that holds such a half.
  const cut = `${plain.slice(0, most / 2)}[… ${plain.length - most} characters left out …]${plain.slice(-most / 2)}`;
  return cut.replace(/\p{Surrogate}/gu, '');
}

/** JSON that fits a model's context, whatever the size of the fleet. Every cut says that it is one. */
export function boundedJson(value: unknown): string {
  for (let share = 1; ; share /= 2) {
    const items = Math.ceil(MAX_ITEMS * share);
    const json = JSON.stringify(value, (_key, part: unknown) => {
      if (typeof part === 'string') return boundText(part, Math.max(MAX_TEXT * share, 250));
      return Array.isArray(part) && part.length > items
        ? [...(part.slice(0, items) as unknown[]), `… ${part.length - items} more left out`]
        : part;
    });
    if (json.length <= MAX_ANSWER || items === 1) return json;
  }
}
