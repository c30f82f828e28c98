import type { Automation } from '../model/automation';
import type { Hold, Repo } from '../model/fleet';
import type { Explanation } from '../model/insight';
import type { RunRecord } from '../model/record';
import { describeHold } from '../protocol/control';
import { scopeOf } from '../protocol/names';
import { describeProblem } from '../protocol/problems';
import { firstFailure } from '../rules/stages';

function nextStepFor({ id, automation, reason, status, diff }: RunRecord): string | null {
  const rerun = `\`matins rerun ${id}\``;
  const runNow = `\`matins run ${automation}\``;
  const steps: Record<NonNullable<RunRecord['reason']>, string | null> = {
    stage_failed: `Read \`matins logs ${id}\`. Then ${rerun} tries the same commit, and ${runNow} the newest.`,
    timeout: `See where it stood in \`matins logs ${id}\`, and raise \`timeout\` if it needs longer.`,
    invalid_recipe: `Mend the recipe (\`matins validate\` checks it), push, and ${runNow}.`,
    checkout_failed: `Check the worker's git access with \`matins doctor\`, then ${runNow}.`,
    secret_missing: `Grant it with \`matins secret set NAME --repo ${scopeOf(automation)}\`, then ${rerun}.`,
    sandbox_unavailable: 'Run `matins doctor` on the worker for the fix, or set MATINS_SANDBOX=off there.',
    agent_missing: `Install the agent's CLI on the worker's PATH, then ${rerun}.`,
    agent_auth: `Give the worker a credential that works (\`matins doctor\` shows which it has), then ${rerun}.`,
    agent_denied: `See what was denied in \`matins logs ${id}\`, and reword the prompt to do without it.`,
    budget: 'Raise `budget` in the schedule, or MATINS_DAILY_BUDGET_USD, or narrow the prompt.',
    publish_failed: `${diff ? `The work is in \`matins diff ${id}\`. ` : ''}Mend the cause, then ${rerun}.`,
    lost: `Its stages may have done part of their work. Check that, then ${rerun}.`,
    missed: `Keep a worker running, or raise \`grace\`. ${runNow} runs it now.`,
    overlap: 'If this recurs, fire less often or lower `timeout`.',
    paused: `\`matins resume ${automation}\`, if it is still paused.`,
    held: '`matins status` lists the holds, and `matins release` lifts one.',
    queue_timeout: 'Add a worker, raise MATINS_SLOTS or MATINS_AGENT_SLOTS, or give the schedules a `spread`.',
    quota: 'Nothing, unless it recurs: later firings wait for the reset by themselves.',
    no_work: null,
  };
  if (status === 'running') return `\`matins logs ${id} --follow\``;
  return reason && steps[reason];
}

export function explainRun(record: RunRecord): Explanation {
  const { id, status, reason, message, stages, publish } = record;
  const failed = firstFailure(stages);
  const state =
    status === 'succeeded' || status === 'failed' ? status : `${record.finishedAt ? 'was' : 'is'} ${status}`;
  return {
    subject: id,
    summary: `${id} ${state}${reason ? ` (${reason})` : ''}.${message ? ` ${message}` : ''}`,
    details: [
      ...stages.map((stage) => `${stage.name}: ${stage.status}${stage.message ? `. ${stage.message}` : ''}`),
      ...(publish ? [publish.message] : []),
    ],
    stage: failed?.name,
    lastLines: failed?.tail?.trimEnd().split('\n').slice(-20).join('\n'),
    nextStep: nextStepFor(record),
  };
}

export interface Surroundings {
  /** What is wrong with the scheduler itself. */
  problems: string[];
  holds: Hold[];
  repo?: Repo;
  /** Its newest record, a skip included. */
  newest?: RunRecord;
}

/** Each thing that keeps an automation from firing, with its remedy. */
function obstacles(automation: Automation, { problems, holds }: Surroundings): [cause: string, step: string][] {
  const { id, retired, enabled, paused, at, nextRun } = automation;
  const found: [string, string][] = problems.map((problem) => [problem, '`matins status`']);
  if (retired) found.push(['It vanished from its recipe, so it is disabled.', 'Add it back to the recipe.']);
  else if (!enabled) found.push(['It is disabled by `enabled: false`.', 'Set `enabled: true`.']);
  if (paused) found.push(['It is paused.', `\`matins resume ${id}\``]);
  for (const hold of holds) found.push([describeHold(hold), 'Lift the hold with `matins release`.']);
  if (enabled && !paused && !nextRun) found.push([`Its one instant, ${at}, has passed.`, 'Give it a later `at`.']);
  return found;
}

export function explainAutomation(automation: Automation, surroundings: Surroundings): Explanation {
  const [first, ...others] = obstacles(automation, surroundings);
  const { id, nextRun, failureStreak } = automation;
  const newest = surroundings.newest && explainRun(surroundings.newest);
  const rejections = surroundings.repo?.errors ?? [];
  return {
    subject: id,
    summary: first ? `${id} is not firing. ${first[0]}` : `${id} fires next at ${nextRun}.`,
    details: [
      ...others.map(([cause]) => cause),
      ...rejections.map((problem) => `Its repo's newest recipe was not adopted: ${describeProblem(problem)}`),
      ...(failureStreak > 1 ? [`It has failed ${failureStreak} times in a row.`] : []),
      newest?.summary ?? (nextRun ? 'It has not fired yet.' : 'It has no record of a firing.'),
    ],
    stage: newest?.stage,
    lastLines: newest?.lastLines,
    nextStep: first?.[1] ?? newest?.nextStep ?? null,
  };
}
