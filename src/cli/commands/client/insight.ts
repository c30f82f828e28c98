import type { Digest } from '../../../model/insight';
import { describeHold } from '../../../protocol/control';
import { plural } from '../../../text/wording';
import type { Reply } from '../../terminal/output';
import { align, bold, dim, facts, indent, paint, quote, table } from '../../terminal/text';
import { fullTime, localTime, relativeTime, totalCost } from '../../terminal/values';
import { scoreLines, scoreTable } from '../../views/scores';
import { connected } from './connected';

export const why = connected('Looking', async (matins, { id }: { id: string }): Promise<Reply> => {
  const data = await matins.why(id);
  const log = data.lastLines ? ['', `The last lines of ${data.stage}:`, ...quote(data.lastLines)] : [];
  const step = data.nextStep ? ['', [bold('Next: '), data.nextStep]] : [];
  return { data, lines: [bold(data.summary), ...indent(data.details), ...log, ...step] };
});

export const stats = connected('Scoring', async (matins, { id }: { id?: string }): Promise<Reply> => {
  const scores = await matins.scores({ automation: id });
  const [first] = scores;
  if (!first) return { data: scores, lines: ['No automations yet, so nothing to score.'] };
  return id === undefined ? { data: scores, lines: scoreTable(scores) } : { data: first, lines: scoreLines(first) };
});

export const alerts = connected('Listing', async (matins, { open }: { open?: boolean }): Promise<Reply> => {
  const data = await matins.alerts({ open });
  const rows = table(data, {
    state: ({ resolvedAt, severity }) =>
      resolvedAt
        ? dim(`resolved ${relativeTime(resolvedAt)}`)
        : paint(severity === 'critical' ? 'red' : 'yellow', severity),
    raised: ({ raisedAt }) => localTime(raisedAt),
    kind: ({ kind }) => kind,
    message: ({ message }) => message,
  });
  return { data, lines: data.length > 0 ? rows : [open ? 'No open alerts.' : 'No alerts.'] };
});

export const status = connected('Asking the workers', async (matins): Promise<Reply> => {
  const data = await matins.status();
  const { healthy, server, workers, openAlerts } = data;
  const lines = [
    healthy ? paint('green', 'Healthy.') : paint('red', 'Not healthy.'),
    ...indent(data.problems),
    ...facts({
      Server: `${server.address}, namespace ${server.namespace}`,
      'Web UI': server.uiUrl,
      Workers: workers.map(({ identity }) => identity).join(', ') || 'none',
      Automations: String(data.automations),
      Runs: `${data.running} running, ${data.queued} queued`,
      Alerts: openAlerts > 0 ? paint('yellow', `${openAlerts} open; see \`matins alerts\``) : 'none open',
    }),
    ...data.holds.map((hold) => paint('yellow', describeHold(hold))),
  ];
  return { data, lines, failed: !healthy };
});

const COUNTED = ['succeeded', 'failed', 'skipped', 'cancelled'] as const;

export const digest = connected('Gathering', async (matins, { hours }: { hours: number }): Promise<Reply> => {
  const data = await matins.digest({ hours });
  const { attention, automations, totals } = data;
  const needs = attention.map(({ kind, subject, message, url, critical }) => [
    paint(critical ? 'red' : kind === 'pull_request' ? 'cyan' : 'yellow', kind.replace('_', ' ')),
    subject,
    url && !message.includes(url) ? `${message} ${url}` : message,
  ]);
  const counts = COUNTED.map((name) => [name, (row: Digest['totals']) => String(row[name])] as const);
  const total = `${COUNTED.map((name) => `${totals[name]} ${name}`).join(', ')}. Cost: ${totalCost(data)}.`;
  const ledger = [
    ...table(automations, { automation: ({ automation }) => automation, ...Object.fromEntries(counts) }),
    total,
  ];
  return {
    data,
    lines: [
      ['Since ', fullTime(data.since)],
      '',
      bold(attention.length > 0 ? `${plural(attention.length, 'thing')} for you:` : 'Nothing needs you.'),
      ...indent(align(needs)),
      '',
      ...(automations.length > 0 ? ledger : ['Nothing fired.']),
    ],
  };
});
