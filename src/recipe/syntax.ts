import { Lexer, type LineCounter, type YAMLError } from 'yaml';
import { quote } from '../text/wording';
import { MAX_RECIPE_BYTES } from './files';

/** Something that keeps the text from being read at all. */
export interface SyntaxFault {
  message: string;
  line: number;
}

/** Parsing costs by the token, and a small file can be all punctuation. A usual schedule has about a hundred. */
const MAX_TOKENS = 400_000;

function hasTooManyTokens(text: string): boolean {
  // The lexer marks each scalar with a token of its own, so there are at most two for a character.
  if (text.length * 2 < MAX_TOKENS) return false;
  const tokens = new Lexer().lex(text);
  for (let count = 0; count <= MAX_TOKENS; count++) if (tokens.next().done) return false;
  return true;
}

/** What can be told without parsing. */
export function textFault(text: string): SyntaxFault | undefined {
  if (Buffer.byteLength(text) > MAX_RECIPE_BYTES) {
    const limit = `${MAX_RECIPE_BYTES / 1024 / 1024} MiB`;
    return { line: 1, message: `The recipe is over ${limit}. Split it, or move long prompts to a "promptFile".` };
  }
  if (hasTooManyTokens(text)) {
    return { line: 1, message: `The recipe has over ${MAX_TOKENS} YAML tokens. Split it into several files.` };
  }
  const index = text.search(/[\0\ufffd]/);
  if (index < 0) return undefined;
  const line = text.slice(0, index).split('\n').length;
  const message = text.includes('\0')
    ? 'The recipe holds NUL bytes, as a file saved as UTF-16 does. Save it as UTF-8, with no NUL.'
    : 'This line is not valid UTF-8, so some of its characters are lost. Save the recipe as UTF-8.';
  return { line, message };
}

export function mustBeQuoted(value: string): string {
  return `YAML gives the punctuation in ${quote(value)} a meaning of its own. Quote it: put the whole value in quotes.`;
}

/** The value on a line, if it has no quotes and needs them. */
export function unquotedValue(line: string): string | undefined {
  const value = /^\s*(?:- +)?(?:[\w-]+: +|- +)(.*)$/.exec(line)?.[1]?.trim();
  return value && !/^["']/.test(value) && /^[*@`%!&[{,?|>]|: |:$/.test(value) ? value : undefined;
}

const CLOSED_QUOTES = /\\.|'[^']*'|"(?:[^"\\]|\\.)*"/g;

/** The complaint, if the comment after an unquoted value looks like more of that value, as in `Fix issue #12`. */
export function cutByComment(key: unknown, value: string, restOfLine: string): string | undefined {
  if (!/^\s+#/.test(restOfLine)) return undefined;
  const comment = restOfLine.trim();
  const cutsProse = (key === 'prompt' || key === 'title') && /^#[^\s#]/.test(comment);
  const cutsString = key === 'cmd' && /['"]/.test(value.replace(CLOSED_QUOTES, ''));
  if (!cutsProse && !cutsString) return undefined;
  const fix = cutsProse ? ', or put a space after the "#" of a comment' : '';
  return `YAML drops ${quote(comment)} as a comment. Quote it: put the whole value in quotes${fix}.`;
}

export const TOO_DEEP = 'The recipe is nested too deeply. Flatten it.';

/** Slips that the parser notices only lines later, or under another name. */
const TELLTALES: [RegExp, string][] = [
  [/^```/, 'This line is a Markdown code fence. Remove it.'],
  [/^(<{7}|={7}|>{7})/, 'This line is a merge conflict marker. Resolve the conflict.'],
  [/^ *(- )?([\w-]+:|-)?\u00a0/, 'This line has a no-break space where YAML needs a plain one. Retype the spaces.'],
];
const YAML_TELLTALE: [RegExp, string] = [/^\t/, 'This line is indented with a tab, which YAML forbids. Use spaces.'];
const JSON_TELLTALE: [RegExp, string] = [/^\s*\/[/*]/, 'JSON has no comments. Remove this line.'];

function explain({ code, message }: YAMLError, line: string): string {
  if (code === 'MULTIPLE_DOCS') return 'A recipe is one YAML document. Remove this "---" and join the lists.';
  if (code === 'RESOURCE_EXHAUSTION') return TOO_DEEP;
  if (code === 'TAB_AS_INDENT') return YAML_TELLTALE[1];
  if (code === 'BAD_DQ_ESCAPE')
    return 'A backslash in double quotes starts an escape. Double it, or use single quotes.';
  const value = unquotedValue(line);
  if (value) return mustBeQuoted(value);
  if (/^\s*(?:- +)?[\w-]+: +("[^"]*"|'[^']*')\s*[^\s#]/.test(line)) {
    return 'YAML ends a value that starts with a quote at the closing quote. Put "|" here, and the value on the next line.';
  }
  return `This is not valid YAML or JSON: ${quote(message)}. Check the indentation, quotes and brackets here.`;
}

/** The parser's complaints, one a line, or their likely cause where the text shows one. */
export function syntaxFaults(errors: YAMLError[], lines: string[], counter: LineCounter): SyntaxFault[] {
  const isJson = lines.some((line) => line.startsWith('{'));
  // A JSON comment may raise no error at all: YAML takes it for the start of the next key.
  const telltales = isJson ? [JSON_TELLTALE] : [];
  if (errors.length > 0) telltales.push(...TELLTALES, ...(isJson ? [] : [YAML_TELLTALE]));
  const causes = lines.flatMap((text, index) =>
    telltales.filter(([pattern]) => pattern.test(text)).map(([, message]) => ({ line: index + 1, message })),
  );
  if (causes.length > 0) return causes;

  const faults = new Map<number, SyntaxFault>();
  for (const error of errors) {
    const { line } = counter.linePos(error.pos[0]);
    if (!faults.has(line)) faults.set(line, { line, message: explain(error, lines[line - 1] ?? '') });
  }
  return [...faults.values()];
}
