import type { RunRecord } from '../model/record';
import type { Stage } from '../protocol/definition';
import type { Past } from '../protocol/run';
import { chargeOf, monthOf, sumUsd } from './budget';

/** Folds an ended run into what later runs are told. `successAt` is the due instant that its success stands for. */
export function remember(past: Past, record: RunRecord, stages: Stage[], successAt: string | undefined): Past {
  const next = { ...past };
  if (record.trigger === 'schedule' && record.startedAt) next.lastTimestamp = record.dueAt;
  if (record.status === 'succeeded' && successAt && successAt >= (past.lastSuccess?.timestamp ?? '')) {
    next.lastSuccess = { timestamp: successAt, commit: record.commit };
  }

  const starts = new Map(past.stageStarts);
  for (const { name, startedAt } of record.stages) if (startedAt) starts.set(name, Date.parse(startedAt));
  next.stageStarts = [...starts].filter(([name]) => stages.some((stage) => stage.name === name));

  const charge = chargeOf(record);
  if (charge > 0) {
    const month = monthOf(Date.parse(record.startedAt ?? record.dueAt));
    next.spend = { month, usd: sumUsd([past.spend?.month === month ? past.spend.usd : 0, charge]) };
  }
  return next;
}
