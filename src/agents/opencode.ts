import { MINUTE } from '../protocol/duration';
import { addUsage, amount, count, describeCall, fields, lines, text } from './events';
import { showCall, showProblem, showResult, type Clock, type Dialect, type Fields, type Progress } from './events';
import { apiFailure } from './failures';

const DENIAL = /rejected permission|specified a rule which prevents/i;

const STREAM_ERROR = /^timestamp=\S+ level=ERROR .*message="stream error".* error\.error="(?:\w+: )?(.*)"/;
const SHORT_WAIT_MS = 2 * MINUTE;

export function opencodeDialect(progress: Progress, now: Clock): Dialect {
  function stepFinished(part: Fields): void {
    const tokens = fields(part.tokens);
    const cache = fields(tokens.cache);
    progress.usage = addUsage(progress.usage, {
      inputTokens: count(tokens.input) + count(cache.read) + count(cache.write),
      cachedInputTokens: count(cache.read),
      outputTokens: count(tokens.output) + count(tokens.reasoning),
    });
    // opencode says 0 for a model whose price it does not know.
    if (count(part.cost) > 0) progress.costUsd = (progress.costUsd ?? 0) + count(part.cost);
    progress.finished = part.reason === 'stop';
  }

  return {
    // opencode waits out a usage limit without an event, for hours if it is told to.
    stderr(line) {
      const failure = apiFailure(STREAM_ERROR.exec(line)?.[1] ?? '', null, now());
      if (failure.reason === 'quota' && (failure.resetsAt ?? Infinity) > now() + SHORT_WAIT_MS)
        progress.failure ??= failure;
    },
    event(event) {
      const part = fields(event.part);
      progress.sessionId ??= text(event.sessionID) || null;
      switch (event.type) {
        case 'step_start':
          progress.finished = false;
          progress.answer = null;
          return '';
        case 'text':
          progress.answer = text(part.text);
          return progress.answer;
        case 'tool_use': {
          const state = fields(part.state);
          if (DENIAL.test(text(state.error))) progress.denied ??= describeCall(part.tool, state.input) || 'a tool';
          const output = text(state.error) || text(state.output);
          return lines(showCall(part.tool, state.input), showResult(output, state.status === 'error'));
        }
        case 'step_finish':
          stepFinished(part);
          return '';
        case 'error': {
          const error = fields(event.error);
          const data = fields(error.data);
          const message = text(data.message) || text(error.name);
          progress.failure = apiFailure(
            message,
            error.name === 'ProviderAuthError' ? 401 : amount(data.statusCode),
            now(),
          );
          return showProblem(message);
        }
        default:
          return '';
      }
    },
  };
}
