import { addUsage, amount, count, describeCall, fields, lines, list, text } from './events';
import { showCall, showProblem, showResult, type Clock, type Dialect, type Fields, type Progress } from './events';
import { apiFailure } from './failures';
import type { AgentFailure, Usage } from './types';

export function claudeDialect(progress: Progress, now: Clock): Dialect {
  let limit: { resetsAt: number } | undefined;
  let errorKind = '';
  let lastMessageId = '';
  let retried = false;

  function failure(said: string, status: unknown): AgentFailure {
    const sorted = apiFailure(said, amount(status), now());
    if (errorKind === 'authentication_failed') return { reason: 'agent_auth', message: sorted.message };
    // Claude Code retries a rate limit unless it will last.
    const limited = errorKind === 'billing_error' || (errorKind === 'rate_limit' && (limit || !retried));
    return limited ? { ...sorted, reason: 'quota', ...(limit?.resetsAt ? limit : {}) } : sorted;
  }

  function system(event: Fields): string {
    if (event.subtype === 'permission_denied') progress.denied ??= text(event.tool_name) || 'a tool';
    if (event.subtype !== 'api_retry') return '';
    retried = true;
    const status = amount(event.error_status);
    const message = `The API answered ${status ?? 'nothing'} (${text(event.error)})`;
    if (status === 401 || status === 403) progress.failure = { reason: 'agent_auth', message };
    return showProblem(`${message}; retry ${count(event.attempt)}`);
  }

  function assistant(event: Fields): string {
    const message = fields(event.message);
    errorKind = text(event.error);
    if (errorKind) return '';
    retried = false;
    progress.finished = false;
    // Kept for a process that is killed before its result. Each block of a message repeats that message's usage.
    if (text(message.id) !== lastMessageId) progress.usage = addUsage(progress.usage, usageOf(fields(message.usage)));
    lastMessageId = text(message.id);
    return lines(
      ...list(message.content).map((b) => (b.type === 'tool_use' ? showCall(b.name, b.input) : text(b.text))),
    );
  }

  /** A background task can bring a second result. Its cost includes the first one's. */
  function result(event: Fields): string {
    const models = Object.values(fields(event.modelUsage)).map(fields);
    if (models.length > 0) progress.usage = models.map(modelUsageOf).reduce(addUsage);
    const cost = amount(event.total_cost_usd);
    // Tokens that cost nothing are tokens whose price is unknown.
    if (cost || !progress.usage?.inputTokens) progress.costUsd = cost;
    const [denial] = list(event.permission_denials);
    if (denial) progress.denied = describeCall(denial.tool_name, denial.tool_input) || 'a tool';

    progress.finished = event.subtype === 'success' && event.is_error === false;
    progress.answer = progress.finished ? text(event.result) : null;
    if (progress.finished) {
      progress.failure = undefined;
      return '';
    }
    const errors = Array.isArray(event.errors) ? event.errors.map(text).join('; ') : '';
    const message = text(event.result) || errors || text(event.subtype);
    if (event.subtype === 'error_max_budget_usd') progress.failure = { reason: 'budget', message };
    // The result of being interrupted says less than the error that made us interrupt.
    else if (event.subtype === 'error_during_execution') progress.failure ??= failure(message, null);
    else progress.failure = failure(message, event.api_error_status);
    return showProblem(message);
  }

  return {
    event(event) {
      progress.sessionId ??= text(event.session_id) || null;
      switch (event.type) {
        case 'system':
          return system(event);
        case 'assistant':
          return assistant(event);
        case 'user':
          return lines(...list(fields(event.message).content).map(toolResult));
        case 'rate_limit_event': {
          const info = fields(event.rate_limit_info);
          limit = info.status === 'rejected' ? { resetsAt: count(info.resetsAt) * 1000 } : undefined;
          return '';
        }
        case 'result':
          return result(event);
        default:
          return '';
      }
    },
  };
}

function toolResult(block: Fields): string {
  if (block.type !== 'tool_result') return '';
  return showResult(text(block.content) || text(list(block.content)[0]?.text), block.is_error === true);
}

function usageOf(usage: Fields): Usage {
  const cachedInputTokens = count(usage.cache_read_input_tokens);
  const inputTokens = count(usage.input_tokens) + count(usage.cache_creation_input_tokens) + cachedInputTokens;
  return { inputTokens, cachedInputTokens, outputTokens: count(usage.output_tokens) };
}

function modelUsageOf(model: Fields): Usage {
  return usageOf({
    input_tokens: model.inputTokens,
    cache_creation_input_tokens: model.cacheCreationInputTokens,
    cache_read_input_tokens: model.cacheReadInputTokens,
    output_tokens: model.outputTokens,
  });
}
