import type { AgentName } from '../protocol/definition';

export interface Usage {
  /** All input tokens, the cached ones included. */
  inputTokens: number;
  cachedInputTokens: number;
  outputTokens: number;
}

/** US dollars for a million tokens. */
export interface Price {
  input: number;
  cachedInput?: number;
  output: number;
}

export interface AgentFailure {
  reason: 'agent_auth' | 'agent_denied' | 'quota' | 'budget' | 'stage_failed';
  message: string;
  /** For `quota`: when the limit lifts, in epoch milliseconds, if the provider said. */
  resetsAt?: number;
}

export interface AgentReport {
  /** Null when the agent gave none. An error text is never an answer. */
  answer: string | null;
  usage: Usage | null;
  costUsd: number | null;
  /** The agent's own id, for resuming by hand. */
  sessionId: string | null;
  /** Absent only if the agent really finished well. */
  failure?: AgentFailure;
}

/** What a stream reader needs to know. It is plain data, since it travels to the supervisor. */
export interface AgentWatch {
  name: AgentName;
  capUsd?: number;
  price?: Price;
}

/** Follows one agent process. Pure, and its memory does not grow with the stream. */
export interface AgentReader {
  /** Takes one line of stdout and gives what a person should see for it: whole lines, or ''. */
  stdoutLine(line: string): string;
  /** Takes one line of stderr, which is logged as it is. */
  stderrLine(line: string): void;
  /** True for a line of stderr that is only the agent's own chatter, which a log is better without. */
  isChatter(line: string): boolean;
  /** True once going on is pointless or too dear: the cap is reached, or the credential was rejected. */
  shouldStop(): boolean;
  /** The signal that this agent handles best as a request to stop. */
  readonly stopSignal: NodeJS.Signals;
  /** `exitCode` is null when a signal ended the process. */
  report(exitCode: number | null): AgentReport;
}
