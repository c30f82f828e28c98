import { stripVTControlCharacters } from 'node:util';

const STYLES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
export type Style = keyof typeof STYLES;

/** Colour is kept apart from content until the last moment, so that every string can be cleaned. */
export type Text = string | { style: Style; text: Text } | Text[];
/** A line that is false or missing is left out. */
export type Lines = (Text | false | null | undefined)[];

export const paint = (style: Style, text: Text): Text => ({ style, text });
export const bold = (text: Text): Text => paint('bold', text);
export const dim = (text: Text): Text => paint('dim', text);

/** Control characters other than tab and newline, and the marks that reorder text. */
export const UNPRINTABLE = /(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;
// oxlint-disable-next-line no-control-regex
const TERMINAL_COMMAND = /\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)/g;

export const clean = (text: string): string =>
  stripVTControlCharacters(text.replace(TERMINAL_COMMAND, ''))
    .replace(/\r+\n?/g, '\n')
    .replace(UNPRINTABLE, '');

export function render(text: Text, colour = false): string {
  if (typeof text === 'string') return clean(text);
  if (Array.isArray(text)) return text.map((part) => render(part, colour)).join('');
  const inner = render(text.text, colour);
  return colour && inner ? `\x1b[${STYLES[text.style]}m${inner}\x1b[0m` : inner;
}

function oneLine(text: Text): Text {
  if (typeof text === 'string') return clean(text).replace(/[\n\t]+/g, ' ');
  return Array.isArray(text) ? text.map(oneLine) : { ...text, text: oneLine(text.text) };
}

/** How many columns of a terminal the text fills. */
function width(text: Text): number {
  const plain = render(text);
  if (/^[ -~–]*$/.test(plain)) return plain.length;
  const wide =
    /\p{Emoji_Presentation}|\ufe0f|^[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}]/u;
  const columns = (character: string): number => (wide.test(character) ? 2 : /^\p{Cf}+$/u.test(character) ? 0 : 1);
  return [...new Intl.Segmenter().segment(plain)].reduce((sum, { segment }) => sum + columns(segment), 0);
}

/** Rows with their cells lined up, each on one line. */
export function align(rows: Text[][]): Text[] {
  const cells = rows.map((row) => row.map(oneLine).map((text) => ({ text, width: width(text) })));
  const widths: number[] = [];
  for (const row of cells) row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, cell.width)));
  return cells.map((row) => {
    const last = row.findLastIndex((cell) => cell.width > 0);
    const gap = (column: number, used: number): string => ' '.repeat((widths[column] ?? 0) - used + 2);
    return row.slice(0, last + 1).map((cell, column) => [cell.text, column < last ? gap(column, cell.width) : '']);
  });
}

/** One row for each item, under the columns' names. */
export function table<Item>(items: Item[], columns: Record<string, (item: Item) => Text>): Text[] {
  const heading = Object.keys(columns).map((name) => dim(name.toUpperCase()));
  return align([heading, ...items.map((item) => Object.values(columns).map((cell) => cell(item)))]);
}

/** Labels beside their values. A value that is missing is left out. */
export function facts(values: Record<string, Lines[number]>): Text[] {
  return align(Object.entries(values).flatMap(([label, value]) => (value ? [[dim(label), value]] : [])));
}

export const indent = (lines: Text[]): Text[] => lines.map((line) => ['  ', line]);

/** Someone else's text, set off so that it cannot pass for ours. */
export const quote = (text: string): Text[] =>
  clean(text)
    .trimEnd()
    .split('\n')
    .map((line) => [dim('  │ '), line]);
