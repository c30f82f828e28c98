import type { Alert } from '../model/fleet';
import type { Digest, Health } from '../model/insight';
import type { RunRecord } from '../model/record';
import { describeHold, describeTarget } from '../protocol/control';
import { iso } from '../protocol/names';
import { countOf, groupBy, pullRequestStates, spendOf } from './totals';

type Attention = Digest['attention'];

/** Skips that nobody asked for. */
const UNWANTED_SKIPS = new Set<RunRecord['reason']>(['missed', 'queue_timeout', 'quota', 'budget']);

function tally(records: RunRecord[]): Digest['totals'] {
  const count = (status: string): number => countOf(records.filter((record) => record.status === status));
  return {
    succeeded: count('succeeded'),
    failed: count('failed'),
    skipped: count('skipped'),
    cancelled: count('cancelled'),
  };
}

function stillFailing(records: RunRecord[]): Attention {
  const newest = records.find(({ status }) => status === 'failed' || status === 'succeeded');
  return newest?.status === 'failed'
    ? [{ kind: 'failed', subject: newest.id, message: `${newest.reason}: ${newest.message}` }]
    : [];
}

function notRun(records: RunRecord[]): Attention {
  const skips = records.filter(({ status, reason }) => status === 'skipped' && UNWANTED_SKIPS.has(reason));
  const [newest] = skips;
  if (!newest) return [];
  return [
    {
      kind: 'not_run',
      subject: newest.id,
      message: `Skipped ${countOf(skips) > 1 ? `${countOf(skips)} times, last ` : ''}as ${newest.reason}. ${newest.message}`,
    },
  ];
}

function toReview(records: RunRecord[]): Attention {
  const newest = records.find(
    ({ publish }) => publish && ['opened', 'updated', 'human_edited'].includes(publish.outcome),
  );
  if (!newest?.publish) return [];
  // A run looks before it publishes, so only a later one can know that this pull request is over.
  const found = pullRequestStates(records.slice(0, records.indexOf(newest))).get(newest.publish.pullRequest ?? NaN);
  if (found === 'merged' || found === 'closed') return [];
  return [
    { kind: 'pull_request', subject: newest.id, message: newest.publish.message, url: newest.publish.url ?? undefined },
  ];
}

/** `records` are newest first; `alerts` are the open ones. */
export function composeDigest(since: number, records: RunRecord[], alerts: Alert[], health: Health): Digest {
  const groups = [...groupBy(records, ({ automation }) => automation)].sort(([one], [other]) => (one < other ? -1 : 1));
  const alertsOf = (severity: Alert['severity']): Attention =>
    alerts
      .filter((alert) => alert.severity === severity)
      .map(({ automation, repo, id, message }) => ({
        kind: 'alert',
        subject: automation ?? repo ?? id,
        message,
        critical: severity === 'critical',
      }));
  const unalerted = (kind: Alert['kind']): RunRecord[][] => {
    const alerted = new Set(alerts.filter((alert) => alert.kind === kind).map(({ automation }) => automation));
    return groups.filter(([automation]) => !alerted.has(automation)).map(([, group]) => group);
  };
  return {
    since: iso(since),
    attention: [
      ...health.problems.map((message) => ({ kind: 'scheduler' as const, subject: 'matins', message })),
      ...alertsOf('critical'),
      ...unalerted('failing').flatMap(stillFailing),
      ...alertsOf('warning'),
      ...unalerted('missed').flatMap(notRun),
      ...health.holds.map((hold) => ({
        kind: 'hold' as const,
        subject: describeTarget(hold),
        message: describeHold(hold),
      })),
      ...groups.flatMap(([, group]) => toReview(group)),
    ],
    totals: tally(records),
    ...spendOf(records),
    automations: groups.map(([automation, group]) => ({
      automation,
      ...tally(group),
      costUsd: spendOf(group).costUsd,
    })),
  };
}
