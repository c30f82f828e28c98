import type { Scores } from '../../model/insight';
import { formatDuration } from '../../protocol/duration';
import { bold, dim, facts, type Lines, table, type Text } from '../terminal/text';
import { NONE, successRate } from '../../text/figures';
import { fullTime, outcome, paintStatus, totalCost, usd } from '../terminal/values';

const MARKS: Record<string, string> = { succeeded: '+', failed: 'x', skipped: '.', cancelled: 'c' };
const LEGEND = dim('Recent, newest first: + succeeded, x failed, . skipped, c cancelled, > not ended.');

const strip = ({ recent }: Scores): Text =>
  recent.length > 0 ? recent.map(({ status }) => paintStatus(status, MARKS[status] ?? '>')) : NONE;

const success = ({ successRate: rate, succeeded, failed }: Scores): string =>
  `${successRate(rate)}${rate === null ? '' : ` of ${succeeded + failed}`}`;

const pair = (values: object | null): string =>
  values ? (Object.values(values) as number[]).map(formatDuration).join(' / ') : NONE;

export const scoreTable = (scores: Scores[]): Lines => [
  ...table(scores, {
    automation: ({ automation }) => automation,
    'late (median / worst)': ({ latenessMs }) => pair(latenessMs),
    success,
    'took (median / p95)': ({ durationMs }) => pair(durationMs),
    skips: ({ skips }) => String(Object.values(skips).reduce((sum, count) => sum + count, 0)),
    cost: totalCost,
    recent: strip,
  }),
  LEGEND,
];

export function scoreLines(scores: Scores): Lines {
  const { latenessMs: late, durationMs: took, lastRun, pullRequests } = scores;
  const { opened, merged, closed, mergedCosts } = pullRequests;
  return [
    [bold(scores.automation), dim('  the last 30 days')],
    ...facts({
      Lateness: late
        ? `median ${formatDuration(late.median)}, worst ${formatDuration(late.worst)}; the grace is ${formatDuration(scores.graceMs)}`
        : NONE,
      Success: success(scores),
      Duration: took
        ? `median ${formatDuration(took.median)}, p95 ${formatDuration(took.p95)}; the timeout is ${formatDuration(scores.timeoutMs)}`
        : NONE,
      Skips:
        Object.entries(scores.skips)
          .map(([reason, count]) => `${count} ${reason}`)
          .join(', ') || 'none',
      Cost: totalCost(scores),
      'Pull requests': opened + merged + closed > 0 && `${opened} opened, ${merged} merged, ${closed} closed`,
      'Cost of merged': mergedCosts.map(({ number, costUsd }) => `#${number} ${usd(costUsd)}`).join(', '),
      'Last run': lastRun ? [outcome(lastRun), ' ', fullTime(lastRun.dueAt)] : NONE,
      Recent: strip(scores),
    }),
    scores.recent.length > 0 && LEGEND,
  ];
}
