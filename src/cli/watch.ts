import type { Matins } from '../client/matins';
import type { RunRecord } from '../model/record';
import { note, withProgress } from './terminal/output';
import { dim } from './terminal/text';
import { elapsed, outcome } from './terminal/values';

const POLL_MS = 500;

async function watchRun(matins: Matins, { id }: RunRecord, pollMs: number): Promise<RunRecord> {
  const told = new Set<string>();
  let ended = false;
  function tell({ stages, status, message }: RunRecord): void {
    const waiting = status === 'queued' && message ? [{ key: message, text: [message] }] : [];
    const news = stages
      .filter((stage) => stage.status !== 'pending')
      .map((stage) => ({
        key: `${stage.name} ${stage.status}`,
        text: [`${stage.name} `, outcome(stage), stage.startedAt && stage.finishedAt ? ` in ${elapsed(stage)}` : ''],
      }));
    for (const { key, text } of [...waiting, ...news]) {
      if (!ended && !told.has(key)) note([dim(`${id}  `), text]);
      told.add(key);
    }
  }

  // A poll that fails costs only a line of progress; `wait` is what reports a lost server.
  const timer = setInterval(() => void matins.runs.get(id).then(tell, () => undefined), pollMs);
  try {
    const record = await matins.runs.wait(id);
    tell(record);
    return record;
  } finally {
    ended = true;
    clearInterval(timer);
  }
}

/** Waits for runs to end, and tells on stderr how their stages get on. */
export function watchRuns(matins: Matins, records: RunRecord[]): Promise<RunRecord[]> {
  note(...records.map(({ id }) => dim(`Waiting for ${id}. Ctrl-C leaves it running.`)));
  const pollMs = POLL_MS * Math.ceil(records.length / 5);
  return withProgress('Still going', Promise.all(records.map((record) => watchRun(matins, record, pollMs))));
}
