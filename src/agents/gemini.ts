import { ANSWER_LIMIT, brief, count, fields, lines, showCall, showProblem, showResult, text } from './events';
import type { Dialect, Fields, Progress } from './events';
import { apiFailure } from './failures';

const DENIALS: unknown[] = ['policy_violation', 'tool_not_registered', 'path_not_in_workspace', 'permission_denied'];

export function geminiDialect(progress: Progress): Dialect {
  /** What the agent has said since its last tool call. It comes in pieces that may split a secret, so it is shown whole. */
  let speech = '';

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
    progress.usage = { inputTokens, cachedInputTokens: count(stats.cached), outputTokens };
    progress.finished = event.status === 'success';
    progress.answer = endSpeech();
    const message = text(fields(event.error).message);
    progress.failure = progress.finished ? undefined : apiFailure(message);
    return lines(progress.answer, message && showProblem(message));
  }

  return {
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
          const error = fields(event.error);
          if (DENIALS.includes(error.type)) progress.denied ??= brief(text(error.message)) || 'a tool';
          return showResult(text(error.message) || text(event.output), event.status === 'error');
        }
        case 'error':
          return showProblem(text(event.message));
        case 'result':
          return result(event);
        default:
          return '';
      }
    },
  };
}
