import {
  addUsage,
  brief,
  largerUsage,
  logged,
  count,
  fields,
  lines,
  list,
  showCall,
  showProblem,
  showResult,
  text,
} from './events';
import type { Clock, Dialect, Fields, Progress } from './events';
import { apiFailure } from './failures';
import type { AgentFailure, Usage } from './types';

// A refused tool call makes no event. It shows only in Codex's log, as does the usage of each response.
const REFUSAL = /^\S+ +ERROR codex_core::tools::router: error=(.*(?:patch rejected|reject command|Rejected\().*)/;
const BLOCKED = /^\S+ +INFO codex_otel\S* event\.name="codex\.sandbox_outcome".* outcome="?denied/;
const RESPONSE = /^\S+ +INFO codex_otel\S* event\.name="codex\.sse_event" .* input_token_count=/;

export function codexDialect(progress: Progress, now: Clock): Dialect {
  let responses: Usage | null = null;
  const failure = (message: unknown): AgentFailure =>
    apiFailure(text(message).replace(/^Reconnecting\S* \S+ \((.*)\)$/s, '$1'), null, now());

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
    stderr(line) {
      const refusal = REFUSAL.exec(line)?.[1];
      if (refusal) progress.denied ??= brief(refusal);
      if (BLOCKED.test(line)) progress.denied ??= 'its own sandbox blocked a command';
      if (!RESPONSE.test(line)) return;
      responses = addUsage(responses, {
        inputTokens: logged(line, 'input_token_count'),
        cachedInputTokens: logged(line, 'cached_token_count'),
        outputTokens: logged(line, 'output_token_count'),
      });
      progress.usage = largerUsage(progress.usage, responses);
    },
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
          const sorted = failure(event.message);
          if (sorted.reason !== 'stage_failed') progress.failure = sorted;
          return showProblem(text(event.message));
        }
        case 'turn.failed':
          progress.failure = failure(fields(event.error).message);
          return '';
        case 'turn.completed': {
          const usage = fields(event.usage);
          progress.finished = true;
          progress.failure = undefined;
          progress.usage = largerUsage(progress.usage, {
            inputTokens: count(usage.input_tokens),
            cachedInputTokens: count(usage.cached_input_tokens),
            outputTokens: count(usage.output_tokens),
          });
          return '';
        }
        default:
          return '';
      }
    },
  };
}
