import type { ErrorCode } from 'yaml';
import { quote } from '../schedule/wording';
import { MAX_RECIPE_BYTES } from './files';

/** Something that keeps the text from being read at all. */
export interface SyntaxFault {
  message: string;
  line: number;
}

/** What can be told without parsing. */
export function textFault(text: string): SyntaxFault | undefined {
  if (Buffer.byteLength(text) > MAX_RECIPE_BYTES) {
    const limit = `${MAX_RECIPE_BYTES / 1024 / 1024} MiB`;
    return { line: 1, message: `The recipe is over ${limit}. Split it, or move long prompts to a "promptFile".` };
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

/** The parser's complaint, or its likely cause where the line shows one. */
export function explainSyntax(code: ErrorCode, complaint: string, line: string): string {
  if (code === 'MULTIPLE_DOCS') return 'A recipe is one YAML document. Remove this "---" and join the lists.';
  if (code === 'RESOURCE_EXHAUSTION') return 'The recipe is nested too deeply. Flatten it.';
  if (code === 'TAB_AS_INDENT') return 'This line is indented with a tab, which YAML forbids. Indent with spaces.';
  if (code === 'BAD_DQ_ESCAPE')
    return 'A backslash in double quotes starts an escape. Double it, or use single quotes.';
  if (/^(<{7}|={7}|>{7})/.test(line)) return 'This line is a merge conflict marker. Resolve the conflict.';
  if (/^ *\u00a0/.test(line)) return 'This line is indented with no-break spaces. Indent with plain spaces.';
  if (/^\s*\/[/*]/.test(line)) return 'JSON has no comments. Remove this one, or start it with "#".';
  const value = unquotedValue(line);
  if (value) return mustBeQuoted(value);
  return `This is not valid YAML or JSON: ${quote(complaint)}. Check the indentation, quotes and brackets here.`;
}
