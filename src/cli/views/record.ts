import type { RunRecord, StageRecord } from '../../model/record';
import { formatDuration } from '../../protocol/duration';
import { plural } from '../../text/wording';
import { bold, dim, facts, type Lines, quote, table, type Text } from '../terminal/text';
import { NONE } from '../../text/figures';
import { elapsed, fullTime, localTime, outcome, shortCommit, usd } from '../terminal/values';

const TAIL_LINES = 15;

const ranAgent = ({ agent, startedAt }: StageRecord): boolean => Boolean(agent && startedAt);
const costOf = ({ stages, costUsd }: RunRecord): string | undefined =>
  stages.some(ranAgent) ? usd(costUsd) : undefined;
const lateness = ({ latenessMs }: RunRecord): string | undefined =>
  latenessMs === null ? undefined : formatDuration(latenessMs);

export const recordTable = (records: RunRecord[]): Text[] =>
  table(records, {
    run: ({ id }) => id,
    status: (record) => [outcome(record), (record.count ?? 1) > 1 ? ` x${record.count}` : ''],
    due: ({ dueAt }) => localTime(dueAt),
    late: (record) => lateness(record) ?? NONE,
    took: elapsed,
    cost: (record) => costOf(record) ?? NONE,
  });

function stageNotes(stage: StageRecord): string {
  const { agent, usage, costUsd, message } = stage;
  const tokens = usage ? `, ${usage.inputTokens} tokens in, ${usage.outputTokens} out` : '';
  const spend = ranAgent(stage) && stage.finishedAt && `${agent}: cost ${usd(costUsd)}${tokens}.`;
  return [spend, message].filter(Boolean).join(' ');
}

function stageOutput({ name, answer, tail }: StageRecord): Lines {
  const end = tail?.trimEnd().split('\n').slice(-TAIL_LINES).join('\n');
  return [
    ...(answer ? ['', `The answer of ${name}:`, ...quote(answer)] : []),
    ...(end ? ['', `The last lines of ${name}:`, ...quote(end)] : []),
  ];
}

export function recordLines(record: RunRecord): Lines {
  const { id, stages, diff, publish, through, count = 1, status } = record;
  const stageTable = table(stages, { stage: ({ name }) => name, status: outcome, took: elapsed, '': stageNotes });
  return [
    [bold(id), '  ', outcome(record)],
    record.message,
    ...facts({
      Trigger: record.rerunOf ? `rerun of ${record.rerunOf}` : record.trigger,
      Due: fullTime(record.dueAt),
      Through: through && [fullTime(through), `, ${plural(count, 'firing')} in all`],
      Late: lateness(record),
      Took: record.startedAt && elapsed(record),
      Commit: record.commit && shortCommit(record.commit),
      Cost: costOf(record),
      Change: diff && [
        `${plural(diff.files, 'file')}, +${diff.insertions} -${diff.deletions}`,
        dim(`  matins diff ${id}`),
      ],
      Publish:
        publish &&
        (publish.url && !publish.message.includes(publish.url) ? `${publish.message} ${publish.url}` : publish.message),
    }),
    ...(stages.length > 0 ? ['', ...stageTable] : []),
    ...stages.flatMap(stageOutput),
    ...(status === 'failed' ? ['', dim(`\`matins why ${id}\` says what to do next.`)] : []),
  ];
}
