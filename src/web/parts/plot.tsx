import type { VNode } from 'preact';
import type { Outcome } from '../../model/insight';
import { DAY, HOUR, MINUTE, SECOND } from '../../protocol/duration';
import { clock, duration } from '../format';
import { runPage } from '../router';
import { Card } from './basics';
import { describeOutcome } from './status';

const TICKS = [1, 10, 100, SECOND, 10 * SECOND, MINUTE, 10 * MINUTE, HOUR, 6 * HOUR, DAY];
const TOP = 18;
const BOTTOM = 150;

interface PlotProps {
  title: string;
  /** Newest first. */
  outcomes: Outcome[];
  value: 'latenessMs' | 'durationMs';
  limit: { name: string; ms: number };
  empty: string;
}

/** A point for each run, under its limit. The scale is logarithmic, since milliseconds stand beside hours. */
export function Plot({ title, outcomes, value, limit, empty }: PlotProps): VNode {
  const points = outcomes
    .flatMap((outcome) =>
      outcome[value] === null || outcome.status === 'skipped' ? [] : [{ outcome, ms: Math.max(outcome[value], 0) }],
    )
    .reverse();
  const values = [limit.ms, ...points.map(({ ms }) => ms)];
  const low = TICKS.findLast((tick) => tick < Math.min(...values)) ?? 1;
  const high = Math.max(...values, 2 * low);
  const y = (ms: number): number =>
    BOTTOM - ((BOTTOM - TOP) * Math.log(Math.max(ms, low) / low)) / Math.log(high / low);
  const [first, last] = [points[0], points.at(-1)];
  return (
    <Card title={title} aside={first && 'Each run, log scale'}>
      {first && last ? (
        <svg
          class="plot"
          role="img"
          aria-label={`${title} of ${points.length} runs against a ${limit.name} of ${duration(limit.ms)}`}
        >
          {TICKS.filter((tick) => tick >= low && tick <= high && Math.abs(y(tick) - y(limit.ms)) > 12).map((tick) => (
            <>
              <line x1="44" x2="100%" y1={y(tick)} y2={y(tick)} />
              <text y={y(tick) + 4}>{duration(tick)}</text>
            </>
          ))}
          <line class="limit" x1="44" x2="100%" y1={y(limit.ms)} y2={y(limit.ms)} />
          <text class="limit end" x="100%" y={y(limit.ms) - 6}>
            {limit.name} {duration(limit.ms)}
          </text>
          {points.map(({ outcome, ms }, index) => (
            <svg x={`${14 + (84 * (index + 0.5)) / points.length}%`} y={y(ms)}>
              <a href={runPage(outcome.id)} class={outcome.status} tabindex={-1}>
                <title>{`${duration(ms)}: ${describeOutcome(outcome)}`}</title>
                {outcome.status === 'failed' ? <path d="M-3.5-3.5l7 7m0-7l-7 7" /> : <circle r="3.2" />}
              </a>
            </svg>
          ))}
          <text x="44" y={BOTTOM + 20}>
            {clock(first.outcome.dueAt)}
          </text>
          <text class="end" x="100%" y={BOTTOM + 20}>
            {clock(last.outcome.dueAt)}
          </text>
        </svg>
      ) : (
        <p class="calm">{empty}</p>
      )}
    </Card>
  );
}
