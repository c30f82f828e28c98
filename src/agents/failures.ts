import { MINUTE, SECOND } from '../protocol/duration';
import { brief } from './events';
import type { AgentFailure } from './types';

// Only Claude Code gives an error code, so the provider's words have to serve.
const QUOTA =
  /usage limit|usage_limit|insufficient_quota|quota exceeded|exceeded your (current )?quota|exhausted your|credit balance|out of credits|spend cap/i;
const AUTH =
  /\b(status|code)\W{0,3}40[13]\b|\b40[13] (unauthorized|forbidden)|UNAUTHENTICATED|PERMISSION_DENIED|API key (is )?(not valid|expired|missing)|(invalid|incorrect) (x-)?api.key|not logged in/i;

/** Sorts an error of the model's API. Never give it a tool's output or the agent's own words. */
export function apiFailure(said: string, status: number | null, now: number): AgentFailure {
  const message = brief(said, 1000) || 'The agent reported an error without saying what it was.';
  if (QUOTA.test(message)) {
    const resetsAt = statedReset(message, now);
    return { reason: 'quota', message, ...(resetsAt ? { resetsAt } : {}) };
  }
  if (status === 401 || status === 403 || AUTH.test(message)) return { reason: 'agent_auth', message };
  return { reason: 'stage_failed', message };
}

/** When a limit lifts, as Anthropic, Codex and Google put it. */
export function statedReset(message: string, now: number): number | undefined {
  const regained = /regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC/.exec(message);
  if (regained) return Date.parse(`${regained[1]}T${regained[2]}Z`) || undefined;

  const again = /try again at (?:(\w{3}) (\d+)\w\w, (\d{4}) )?(\d+:\d\d [AP]M)/i.exec(message);
  if (again) {
    // Codex runs in UTC. It leaves out today's date, and the seconds, so the limit may last to the end of that minute.
    const [, month, day, year, time] = again;
    const date = month ? `${day} ${month} ${year}` : new Date(now).toUTCString().slice(5, 16);
    return Date.parse(`${date} ${time} UTC`) + MINUTE || undefined;
  }

  const wait = /(?:retry in|reset after) (?:(\d+)h)?(?:(\d+)m(?!s))?(?:([\d.]+)s)?/.exec(message);
  const [hours = 0, minutes = 0, seconds = 0] = wait?.slice(1).map((part) => Number(part) || 0) ?? [];
  const waitMs = Math.ceil((hours * 60 + minutes) * MINUTE + seconds * SECOND);
  return waitMs > 0 ? now + waitMs : undefined;
}
