import { describeProblem, type Problem } from '../../protocol/problems';
import { unicodeEscape } from '../../text/wording';
import { dim, type Lines, paint, render, type Text, UNPRINTABLE } from './text';

/** What a command answers: `data` with --json, and otherwise `lines`. */
export interface Reply {
  data: unknown;
  lines: Lines;
  failed?: boolean;
}

export interface Format {
  json?: boolean;
}

type Stream = NodeJS.WriteStream;

const isScreen = (stream: Stream): boolean => stream.isTTY && process.env.TERM !== 'dumb';
const hasColour = (stream: Stream): boolean => isScreen(stream) && !process.env.NO_COLOR;
const ERASE_LINE = '\r\x1b[K';

/** Resolves once the bytes have left the process, with false if the reader has gone. */
export const write = (data: string | Buffer, stream: Stream = process.stdout): Promise<boolean> =>
  new Promise((resolve) => stream.write(data, (error) => resolve(!error)));

export const writeText = (text: Text, stream: Stream = process.stdout): Promise<boolean> =>
  write(render(text, hasColour(stream)), stream);

export function print(lines: Lines, stream: Stream = process.stdout): void {
  const text = lines.flatMap((line) => (line || line === '' ? [line, '\n'] : []));
  void writeText(text, stream);
}

export function toJson(data: unknown, spaces?: number): string {
  return `${JSON.stringify(data, null, spaces).replace(UNPRINTABLE, unicodeEscape)}\n`;
}

export function printReply({ data, lines }: Reply, { json }: Format): void {
  if (json) void write(toJson(data, 2));
  else print(lines);
}

/** For the person watching, apart from the answer. */
export function note(...lines: Lines): void {
  if (isScreen(process.stderr)) process.stderr.write(ERASE_LINE);
  print(lines, process.stderr);
}

export const warn = (message: string): void => note([paint('yellow', 'Warning: '), message]);

export const problemLines = (problems: (Omit<Problem, 'code'> & { code: string })[]): Text[] =>
  problems.map((problem) => [paint('red', 'Error: '), describeProblem(problem as Problem)]);

/** Says what is going on once `work` has taken a moment: with a clock on a terminal, and elsewhere once. */
export async function withProgress<T>(doing: string, work: Promise<T>): Promise<T> {
  const { stderr } = process;
  const began = Date.now();
  const tick = (): void => {
    const line = `${Math.round((Date.now() - began) / 1000)}s ${doing} ...`;
    stderr.write(ERASE_LINE + render(dim(line.slice(0, (stderr.columns || 80) - 1)), hasColour(stderr)));
  };
  const timer = isScreen(stderr) ? setInterval(tick, 1000) : setTimeout(() => note(`${doing} ...`), 3000);
  try {
    return await work;
  } finally {
    clearTimeout(timer);
    note();
  }
}
