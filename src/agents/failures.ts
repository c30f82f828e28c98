import { brief } from './events';
import type { AgentFailure } from './types';

// Codex and Gemini give no error code, so the provider's words have to serve.
const QUOTA =
  /usage limit|usage_limit|insufficient_quota|quota exceeded|exceeded your (current )?quota|exhausted your|credit balance|out of credits|spend cap/i;
const AUTH =
  /\b(status|code)\W{0,3}40[13]\b|\b40[13] (unauthorized|forbidden)|UNAUTHENTICATED|PERMISSION_DENIED|API key (is )?(not valid|expired|missing)|(invalid|incorrect) (x-)?api.key|not logged in/i;

/** Sorts an error of the model's API. Never give it a tool's output or the agent's own words. */
export function apiFailure(said: string, status: number | null = null): AgentFailure {
  const message = brief(said, 1000) || 'The agent reported an error without saying what it was.';
  if (QUOTA.test(said)) return { reason: 'quota', message };
  if (status === 401 || status === 403 || AUTH.test(said)) return { reason: 'agent_auth', message };
  return { reason: 'stage_failed', message };
}

export function withReset(failure: AgentFailure, resetsAt: number | undefined): AgentFailure {
  return failure.reason === 'quota' && resetsAt && Number.isFinite(resetsAt) ? { ...failure, resetsAt } : failure;
}
