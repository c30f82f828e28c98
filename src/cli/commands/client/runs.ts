import { isGlob } from '../../../client/automations';
import type { Matins } from '../../../client/matins';
import type { RunRecord, RunStatus, Trigger } from '../../../model/record';
import type { Problem } from '../../../protocol/problems';
import { isOpen } from '../../../protocol/run';
import { note, problemLines, type Reply, withProgress } from '../../terminal/output';
import { dim } from '../../terminal/text';
import { outcome } from '../../terminal/values';
import { recordLines, recordTable } from '../../views/record';
import { watchRuns } from '../../watch';
import { connected } from './connected';

interface RunOptions {
  wait?: boolean;
  publish: boolean;
  key?: string;
}

const wentWell = ({ status, reason }: RunRecord): boolean => status === 'succeeded' || reason === 'no_work';

async function answerOne(matins: Matins, started: RunRecord, { wait }: RunOptions): Promise<Reply> {
  const [record = started] = wait ? await watchRuns(matins, [started]) : [];
  const begun = [`Started ${record.id}`, dim(`Follow it with \`matins logs ${record.id} --follow\`.`)];
  return { data: record, lines: isOpen(record) ? begun : recordLines(record), failed: wait && !wentWell(record) };
}

async function answerMany(
  matins: Matins,
  started: RunRecord[],
  errors: Problem[],
  { wait }: RunOptions,
): Promise<Reply> {
  note(...problemLines(errors));
  const records = wait ? await watchRuns(matins, started) : started;
  return {
    data: errors.length > 0 ? { errors, runs: records } : records,
    lines: records.length > 0 ? recordTable(records) : [],
    failed: errors.length > 0 || (wait && !records.every(wentWell)),
  };
}

export const run = connected(undefined, async (matins, input: RunOptions & { id: string }) => {
  const { id, publish, key: idempotencyKey } = input;
  const options = { publish, idempotencyKey };
  if (!isGlob(id))
    return answerOne(matins, await withProgress('Starting', matins.automations.trigger(id, options)), input);
  const answer = await withProgress('Starting', matins.call('automations.triggerMatching', { id, ...options }));
  return answerMany(matins, answer.runs, answer.errors, input);
});

export const rerun = connected(undefined, async (matins, input: RunOptions & { run: string }) => {
  const starting = matins.runs.rerun(input.run, { publish: input.publish, idempotencyKey: input.key });
  return answerOne(matins, await withProgress('Starting', starting), input);
});

export const cancel = connected('Cancelling', async (matins, { run: id }: { run: string }): Promise<Reply> => {
  const record = await matins.runs.cancel(id);
  if (record.status === 'cancelled') return { data: record, lines: [`Cancelled ${id}.`] };
  return { data: record, lines: [isOpen(record) ? `${id} is stopping.` : [`${id} had ended: `, outcome(record), '.']] };
});

interface Filter {
  id?: string;
  status?: RunStatus;
  trigger?: Trigger;
  repo?: string;
  limit: number;
}

export const runs = connected(
  'Listing',
  async (matins, { id, status, trigger, repo, limit }: Filter): Promise<Reply> => {
    const records = await matins.runs.list({ automation: id, status, trigger, repo, limit });
    const empty =
      (status ?? trigger ?? repo) ? 'No runs match.' : `No runs yet. \`matins run ${id ?? '<id>'}\` starts one now.`;
    const more = records.length === limit && dim(`These are the newest ${limit}; --limit shows more.`);
    return { data: records, lines: records.length > 0 ? [...recordTable(records), more] : [empty] };
  },
);
