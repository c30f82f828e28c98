import { count, fields, lines, list, showCall, showProblem, showResult, text } from './events';
import type { Dialect, Fields, Progress } from './events';
import { apiFailure } from './failures';

export function codexDialect(progress: Progress): Dialect {
  function completed(item: Fields): string {
    switch (item.type) {
      case 'agent_message':
        progress.answer = text(item.text);
        return progress.answer;
      case 'command_execution':
        if (item.status === 'declined') progress.denied ??= 'a shell command';
        return showResult(text(item.aggregated_output), item.exit_code !== 0);
      case 'file_change':
        return lines(
          ...list(item.changes).map((change) => showCall(change.kind, change)),
          showResult('', item.status === 'failed'),
        );
      case 'web_search':
        return showCall('search', item);
      case 'error':
        return showProblem(text(item.message));
      default:
        return '';
    }
  }

  return {
    event(event) {
      const item = fields(event.item);
      switch (event.type) {
        case 'thread.started':
          progress.sessionId = text(event.thread_id) || null;
          return '';
        case 'item.started':
          return item.type === 'command_execution' ? showCall('shell', item) : '';
        case 'item.completed':
          return completed(item);
        case 'error': {
          // These also come in turns that recover.
          const failure = apiFailure(text(event.message));
          if (failure.reason !== 'stage_failed') progress.failure = failure;
          return showProblem(text(event.message));
        }
        case 'turn.failed':
          progress.failure = apiFailure(text(fields(event.error).message));
          return '';
        case 'turn.completed': {
          const usage = fields(event.usage);
          progress.finished = true;
          progress.failure = undefined;
          progress.usage = {
            inputTokens: count(usage.input_tokens),
            cachedInputTokens: count(usage.cached_input_tokens),
            outputTokens: count(usage.output_tokens),
          };
          return '';
        }
        default:
          return '';
      }
    },
  };
}
