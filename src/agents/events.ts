import type { AgentFailure, Usage } from './types';

/** What is known of one agent process so far. A dialect writes it and the reader judges it. */
export interface Progress {
  answer: string | null;
  usage: Usage | null;
  /** The CLI's own figure. */
  costUsd: number | null;
  sessionId: string | null;
  /** The CLI said that its turn ended well. */
  finished: boolean;
  failure?: AgentFailure;
  /** The first thing that the agent was not allowed to do. */
  denied?: string;
}

export type Clock = () => number;

/** How one CLI reports. Both methods update the `Progress` that the dialect was made with. */
export interface Dialect {
  /** Gives the text to show for the event. */
  event(event: Fields): string;
  stderr?(line: string): void;
}

export type Fields = Record<string, unknown>;

export const ANSWER_LIMIT = 1024 * 1024;
const LINE_LIMIT = 300;

// Events come from another program, so a field of the wrong type reads as empty.
export const fields = (value: unknown): Fields => (value && typeof value === 'object' ? (value as Fields) : {});
export const list = (value: unknown): Fields[] => (Array.isArray(value) ? value.map(fields) : []);
export const text = (value: unknown): string => (typeof value === 'string' ? value : '');
export const amount = (value: unknown): number | null =>
  typeof value === 'number' && Number.isFinite(value) && value >= 0 ? value : null;
export const count = (value: unknown): number => amount(value) ?? 0;

export function addUsage(sum: Usage | null, more: Usage): Usage {
  return {
    inputTokens: (sum?.inputTokens ?? 0) + more.inputTokens,
    cachedInputTokens: (sum?.cachedInputTokens ?? 0) + more.cachedInputTokens,
    outputTokens: (sum?.outputTokens ?? 0) + more.outputTokens,
  };
}

/** Two counts of the same tokens come on two streams, in either order. The larger is the later. */
export function largerUsage(known: Usage | null, other: Usage): Usage {
  const total = ({ inputTokens, outputTokens }: Usage): number => inputTokens + outputTokens;
  return known && total(known) > total(other) ? known : other;
}

/** The number after `name=` in a log line. */
export const logged = (line: string, name: string): number =>
  count(Number(new RegExp(` ${name}=(\\d+)`).exec(line)?.[1]));

/** The start of a text, on one line. It is cut between words, since half a secret would escape masking. */
export function brief(whole: string, limit: number = LINE_LIMIT): string {
  const trimmed = whole.trim();
  const head = trimmed.length <= limit ? trimmed : `${trimmed.slice(0, limit + 1).replace(/\S*$/, '')}…`;
  return head.replace(/\s*\n\s*/g, ' ⏎ ');
}

export function describeCall(tool: unknown, input: unknown): string {
  const { command, file_path, filePath, pattern, url, query, path, description } = fields(input);
  const subject = [command, file_path, filePath, pattern, url, query, path, description].map(text).find(Boolean);
  return `${text(tool)} ${brief(subject ?? '')}`.trim();
}

export const showCall = (tool: unknown, input: unknown): string => `> ${describeCall(tool, input)}`;
export const showResult = (output: string, failed: boolean): string =>
  failed ? `  failed${output.trim() && ':'} ${brief(output)}` : output.trim() && `  ${brief(output)}`;
export const showProblem = (message: string): string => `! ${brief(message, 1000)}`;
export const lines = (...parts: string[]): string => parts.filter(Boolean).join('\n');
