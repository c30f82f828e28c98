import {
  ANSWER_LIMIT,
  brief,
  count,
  fields,
  largerUsage,
  logged,
  lines,
  showCall,
  showProblem,
  showResult,
  text,
} from './events';
import type { Clock, Dialect, Fields, Progress } from './events';
import { apiFailure, statedReset } from './failures';

/** Starts the line that our hook has Gemini print before each tool call. */
export const GEMINI_USAGE_LABEL = 'tokens so far:';

const DENIALS: unknown[] = ['policy_violation', 'path_not_in_workspace'];

export function geminiDialect(progress: Progress, now: Clock): Dialect {
  /** What the agent has said since its last tool call. It comes in pieces that may split a secret, so it is shown whole. */
  let speech = '';
  /** The result has the error's words, but its status and its reset show only on stderr, which may be read first or last. */
  const error: { message?: string; status?: number; resetsAt?: number } = {};

  function judge(): void {
    if (error.message === undefined) return;
    progress.failure = apiFailure(error.message, error.status ?? null, now());
    if (progress.failure.reason === 'quota' && error.resetsAt) progress.failure.resetsAt ??= error.resetsAt;
  }

  function endSpeech(): string {
    const said = speech;
    speech = '';
    return said;
  }

  function result(event: Fields): string {
    const stats = fields(event.stats);
    const inputTokens = count(stats.input_tokens);
    // Thinking is billed as output, and is counted only in the total.
    const outputTokens = Math.max(count(stats.output_tokens), count(stats.total_tokens) - inputTokens);
    progress.usage = largerUsage(progress.usage, { inputTokens, cachedInputTokens: count(stats.cached), outputTokens });
    progress.finished = event.status === 'success';
    progress.answer = endSpeech();
    const message = text(fields(event.error).message);
    if (!progress.finished) error.message = message;
    judge();
    return lines(progress.answer, message && showProblem(message));
  }

  return {
    stderr(line) {
      if (line.startsWith(`Hook system message: ${GEMINI_USAGE_LABEL}`)) {
        progress.usage = largerUsage(progress.usage, {
          inputTokens: logged(line, 'input'),
          cachedInputTokens: logged(line, 'cached'),
          outputTokens: logged(line, 'output'),
        });
      }
      error.status = Number(/^ {2}status: (\d{3}),?$/.exec(line)?.[1]) || error.status;
      if (/^ +message: /.test(line)) error.resetsAt = statedReset(line, now());
      judge();
    },
    event(event) {
      switch (event.type) {
        case 'init':
          progress.sessionId = text(event.session_id) || null;
          return '';
        case 'message':
          if (event.role === 'assistant' && speech.length < ANSWER_LIMIT) speech += text(event.content);
          return '';
        case 'tool_use':
          return lines(endSpeech(), showCall(event.tool_name, event.parameters));
        case 'tool_result': {
          const problem = fields(event.error);
          const message = text(problem.message);
          if (DENIALS.includes(problem.type) || message.startsWith('Path not in workspace'))
            progress.denied ??= brief(message) || 'a tool';
          return showResult(message || text(event.output), event.status === 'error');
        }
        case 'error':
          // These end the turn, yet may be followed by a result that claims success.
          if (event.severity === 'error' || text(event.message).startsWith('Loop detected'))
            error.message = text(event.message);
          judge();
          return showProblem(text(event.message));
        case 'result':
          return result(event);
        default:
          return '';
      }
    },
  };
}
