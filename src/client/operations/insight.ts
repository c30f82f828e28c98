import { z } from 'zod';
import { processIdentity } from '../../host/process';
import { composeDigest } from '../../insight/digest';
import { score, SCORE_WINDOW_MS } from '../../insight/scores';
import { groupBy } from '../../insight/totals';
import { explainAutomation, explainRun } from '../../insight/why';
import { type Alert, alertSchema } from '../../model/fleet';
import {
  type Digest,
  digestSchema,
  explanationSchema,
  type Health,
  healthSchema,
  scoresSchema,
} from '../../model/insight';
import { covers } from '../../protocol/control';
import { HOUR, MINUTE } from '../../protocol/duration';
import { automationOf, iso } from '../../protocol/names';
import { isOpen } from '../../protocol/run';
import { findAutomation, listAutomations, presentAutomation } from '../automations';
import { type Context, readControl } from '../context';
import { readLedger } from '../ledger';
import { automationId, operation, paging, text } from '../operation';
import { automationFilter, listRecords, readRecord } from '../records';
import { count, listAll, where } from '../visibility';
import { listWorkers, NO_WORKER, workerAnswers } from '../workers';
import { readRepo } from './repos';

async function readHealth(context: Context): Promise<Health> {
  const { options, namespace, uiUrl } = context.server;
  const openOf = (type: string, status?: string): Promise<number> =>
    count(context, [where.type(type), where.open, where.is('status', status)]);
  const untouched = [where.open, where.oneOf('status', ['active', 'scheduled']), where.due('<', Date.now() - MINUTE)];
  const [answers, workers, late, { holds }, automations, running, queued, openAlerts] = await Promise.all([
    workerAnswers(context),
    listWorkers(context),
    listAll(context, untouched, 20),
    readControl(context),
    count(context, [where.type('automation'), where.open, where.isNot('status', 'deleted')]),
    openOf('run', 'running'),
    openOf('run', 'queued'),
    openOf('alert'),
  ]);
  const overdue = late.map(({ id }) => id);
  const problems = [
    ...(answers ? [] : [NO_WORKER]),
    ...(overdue.length > 0 ? [`Firings are overdue: ${overdue.join(', ')}.`] : []),
  ];
  // A long poll lasts a minute, so a live worker has been seen within about that.
  const recent = workers.filter(({ seenAt }) => answers && seenAt > Date.now() - 1.5 * MINUTE);
  // Of this host's own workers it is known which have ended since.
  const { hostId } = context.home;
  const polling = recent.filter(({ identity, host }) => host !== hostId || processIdentity(parseInt(identity)));
  return {
    healthy: problems.length === 0,
    problems,
    server: { address: options.address, namespace, uiUrl },
    workers: polling.map(({ identity, seenAt }) => ({ identity, seenAt: iso(seenAt) })),
    overdue,
    automations,
    running,
    queued,
    openAlerts,
    holds,
  };
}

async function readAlerts(
  context: Context,
  filter: { open?: boolean; automation?: string; limit?: number },
): Promise<Alert[]> {
  const conditions = [
    where.type('alert'),
    filter.open ? where.open : undefined,
    where.is('automation', await automationFilter(context, filter.automation)),
  ];
  const rows = await listAll<{ alert: Alert }>(context, conditions, filter.limit);
  // An alert that was terminated by hand is over too.
  const alerts = rows.map(({ memo: { alert }, closedAt }) => ({
    ...alert,
    resolvedAt: alert.resolvedAt ?? (closedAt ? iso(closedAt) : null),
  }));
  const rank = ({ resolvedAt, raisedAt }: Alert): string => `${resolvedAt ? 0 : 1}${raisedAt}`;
  return alerts.sort((one, other) => (rank(one) < rank(other) ? 1 : -1));
}

export const status = operation({
  summary: 'Whether the scheduler itself is well: a worker answers and no firing is overdue.',
  route: { method: 'GET', path: '/status' },
  input: z.strictObject({}),
  output: healthSchema,
  handler: readHealth,
});

export const listScores = operation({
  summary: 'Score automations over the last 30 days.',
  route: { method: 'GET', path: '/scores' },
  input: z.strictObject({
    automation: automationId.optional(),
    ids: z.array(text).min(1).max(200).optional().describe('Only these automation ids.'),
    repo: text.optional(),
    recent: z.int().min(0).max(500).default(20).describe('How many of the newest outcomes to give for each.'),
  }),
  output: z.array(scoresSchema),
  async handler(context, { automation, ids, repo, recent }) {
    const one = automation === undefined ? undefined : await findAutomation(context, automation);
    const chosen = [
      where.is('automation', one?.definition.id),
      ids && where.oneOf('automation', ids),
      where.is('repo', repo),
    ];
    const [memos, records] = await Promise.all([
      one ? [one] : listAutomations(context, chosen),
      readLedger(context, chosen, SCORE_WINDOW_MS),
    ]);
    const ledgers = groupBy(records, (record) => record.automation);
    return memos.map(({ definition: { id, limits } }) => score(id, limits, ledgers.get(id) ?? [], recent));
  },
});

export const listAlerts = operation({
  summary: 'List alerts: the open ones first, then the newest.',
  route: { method: 'GET', path: '/alerts' },
  input: z.strictObject({
    open: z.boolean().optional().describe('Only those not yet resolved.'),
    automation: automationId.optional(),
    limit: paging.limit.default(200),
  }),
  output: z.array(alertSchema),
  handler: readAlerts,
});

export const why = operation({
  summary: 'For a run: the failing stage, its last lines and the next step. For an automation: why it is not firing.',
  route: { method: 'GET', path: '/why/{id}' },
  input: z.strictObject({ id: text.describe('A run id, an automation id or a unique name.') }),
  output: explanationSchema,
  async handler(context, { id }) {
    if (id.includes('@')) return explainRun(await readRecord(context, id));
    const memo = await findAutomation(context, id);
    const { definition } = memo;
    const [health, repo, [newest]] = await Promise.all([
      readHealth(context),
      definition.owner.kind === 'repo' ? readRepo(context, definition.scope) : undefined,
      listRecords(context, [where.is('automation', definition.id), where.isNot('status', 'scheduled')], 5),
    ]);
    const isOverdue = health.overdue.some((subject) => automationOf(subject) === definition.id);
    return explainAutomation(presentAutomation(memo), {
      problems: health.problems.filter((problem) => problem === NO_WORKER || isOverdue),
      holds: health.holds.filter((hold) => covers(hold, definition)),
      repo,
      newest: newest && (await readRecord(context, newest.id)),
    });
  },
});

/** Nobody need mend an automation that is gone. Its pull request still wants a review. */
async function withoutDeleted(context: Context, attention: Digest['attention']): Promise<Digest['attention']> {
  const isTrouble = ({ kind }: Digest['attention'][number]): boolean => kind === 'failed' || kind === 'not_run';
  if (!attention.some(isTrouble)) return attention;
  const living = new Set((await listAutomations(context)).map(({ definition }) => definition.id));
  return attention.filter((item) => !isTrouble(item) || living.has(automationOf(item.subject)));
}

export const digest = operation({
  summary: 'The last day across all repos, with what needs a person first.',
  route: { method: 'GET', path: '/digest' },
  input: z.strictObject({ hours: z.number().positive().max(720).default(24) }),
  output: digestSchema,
  async handler(context, { hours }) {
    const since = Date.now() - hours * HOUR;
    const [records, alerts, health] = await Promise.all([
      readLedger(context, [], hours * HOUR),
      readAlerts(context, { open: true }),
      readHealth(context),
    ]);
    const day = composeDigest(
      since,
      records.filter((record) => !isOpen(record)),
      alerts,
      health,
    );
    return { ...day, attention: await withoutDeleted(context, day.attention) };
  },
});
