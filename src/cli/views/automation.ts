import type { OutputOf } from '../../client/operations';
import type { Automation } from '../../model/automation';
import type { Hold } from '../../model/fleet';
import { covers, describeHold } from '../../protocol/control';
import type { Stage } from '../../protocol/definition';
import { formatDuration } from '../../protocol/duration';
import { bold, dim, facts, type Lines, paint, table, type Text } from '../terminal/text';
import { NONE } from '../../text/figures';
import { fullTime, outcome, relativeTime, usd } from '../terminal/values';

export function nextFiring({ nextRun, timezone, retired, enabled, paused }: Automation): Text {
  if (nextRun) return fullTime(nextRun, timezone);
  if (retired) return dim('disabled (gone from its recipe)');
  if (paused) return paint('yellow', enabled ? 'paused' : 'paused and disabled');
  return dim(enabled ? 'done' : 'disabled');
}

function lastRunOf({ lastRun, failureStreak }: Automation): Text {
  if (!lastRun) return NONE;
  const streak = failureStreak > 1 ? `, ${failureStreak} failures in a row` : '';
  return [outcome(lastRun), ` ${relativeTime(lastRun.finishedAt ?? lastRun.dueAt)}${streak}`];
}

export const automationTable = (automations: Automation[]): Text[] =>
  table(automations, {
    id: ({ id }) => id,
    schedule: ({ description }) => description,
    next: nextFiring,
    'last run': lastRunOf,
  });

function stageAction({ cmd, agent, model, prompt, promptFile }: Stage): string {
  const action = cmd ?? `${agent}${model ? ` (${model})` : ''}: ${prompt ?? promptFile}`;
  return action.trim().replace(/^([^]{69})[^]{2,}/u, '$1…');
}

const stageConditions = ({ gate, when, if_changed, cooldown, secrets }: Stage): string =>
  [
    gate && 'gate',
    when && 'when failed',
    if_changed && `if ${if_changed.join(' ')} changed`,
    cooldown && `cooldown ${cooldown}`,
    secrets?.length && `secrets ${secrets.join(' ')}`,
  ]
    .filter(Boolean)
    .join('; ');

export function automationLines(automation: Automation): Lines {
  const { id, description, cron, owner, limits, budget, publish, lastRun } = automation;
  const caps = [budget?.runUsd && `${usd(budget.runUsd)} a run`, budget?.monthUsd && `${usd(budget.monthUsd)} a month`];
  return [
    bold(id),
    ...facts({
      Schedule: [description, cron ? dim(`  ${cron}`) : ''],
      Next: nextFiring(automation),
      'Last run': [lastRunOf(automation), lastRun ? dim(`  ${lastRun.id}`) : ''],
      Repo: automation.repo,
      'Declared in': { api: 'the API', file: owner.source, repo: `the recipe of ${owner.source}` }[owner.kind],
      Tenant: automation.tenant,
      'External id': automation.externalId,
      Limits: `timeout ${formatDuration(limits.timeoutMs)}, grace ${formatDuration(limits.graceMs)}, queue ${formatDuration(limits.queueTimeoutMs)}`,
      Spread: limits.offsetMs > 0 && `starts ${formatDuration(limits.offsetMs)} after each instant`,
      Budget: caps.filter(Boolean).join(', '),
      Publishes:
        publish &&
        `a ${publish.draft ? 'draft ' : ''}pull request${publish.paths ? ` of ${publish.paths.join(', ')}` : ''}`,
    }),
    '',
    ...table(automation.stages, {
      stage: ({ name }) => name,
      needs: ({ needs }) => needs?.join(', ') || NONE,
      does: stageAction,
      '': stageConditions,
    }),
  ];
}

export function changeLines(changes: OutputOf<'automations.apply'>['changes']): Lines {
  if (changes.length === 0) return ['The file declares no schedules, and nothing changed.'];
  const unbounded = changes.filter(({ worstCaseMonthUsd }) => worstCaseMonthUsd === null).map(({ id }) => id);
  const worst = changes.reduce((sum, { worstCaseMonthUsd }) => sum + (worstCaseMonthUsd ?? 0), 0);
  const hasAgent = changes.some(({ stages, enabled }) => enabled && stages.some(({ agent }) => agent));
  const spend =
    unbounded.length > 0 ? paint('yellow', `no limit. Give ${unbounded.join(', ')} a \`budget\`.`) : `${usd(worst)}.`;
  return [
    ...table(changes, {
      change: ({ change }) =>
        paint(change === 'unchanged' ? 'dim' : change === 'disabled' ? 'yellow' : 'green', change),
      id: ({ id }) => id,
      schedule: ({ description }) => description,
      next: nextFiring,
    }),
    ['Worst-case monthly spend: ', hasAgent ? spend : 'nothing, since no agent runs.'],
  ];
}

/** Goes with every next firing that is shown, since none of them runs under a hold. */
export const holdLines = (holds: Hold[], automations: Automation[]): Text[] =>
  holds
    .filter((hold) => automations.some((automation) => covers(hold, automation)))
    .map((hold) => paint('yellow', describeHold(hold)));

export const goingLines = (going: string[]): Text[] =>
  going.map((id) => paint('yellow', `${id} had started, and goes on. \`matins cancel ${id}\` stops it.`));
