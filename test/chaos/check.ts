import type { RunRecord } from '../../src/model/record';
import { iso } from '../../src/protocol/names';
import { isOpen } from '../../src/protocol/run';
import type { Beat, Ledger, Start, Subject } from './ledger';

/** Every broken promise, as `rule: what happened`. */
export function check(ledger: Ledger): string[] {
  return [
    ...ledger.subjects.flatMap((subject) => {
      const records = ledger.records.filter(({ automation }) => automation === subject.id);
      const runs = runsOf(ledger.starts.filter(({ payload }) => payload.scheduleId === subject.id));
      return [
        ...coverage(subject, records),
        ...order(runs),
        ...stops(ledger, subject, runs, records),
        ...truth(subject, runs, records),
        ...memory(runs, records),
      ];
    }),
    ...ledger.requested
      .filter((id) => !ledger.records.some((record) => record.id === id))
      .map((id) => `unrecorded run: ${id}`),
    ...ledger.leftovers.map((what) => `left behind: ${what}`),
    ...ledger.workflowFaults.map((what) => `workflow fault: ${what}`),
  ];
}

type Run = Start['payload'] & { from: number; until: number; starts: Start[] };

/** The runs that the stages' own reports add up to, in the order in which they started. */
function runsOf(all: Start[]): Run[] {
  const runs = new Map<string, Run>();
  for (const start of all.toSorted((one, other) => one.at - other.at)) {
    const run = runs.get(start.payload.runId) ?? { ...start.payload, from: start.at, until: 0, starts: [] };
    runs.set(run.runId, { ...run, until: Math.max(run.until, start.until), starts: [...run.starts, start] });
  }
  return [...runs.values()];
}

/** The instants in (after, until], by arithmetic alone, so that the calendar is not its own judge. */
function instants(beat: Beat | undefined, after: number, until: number) {
  const found: number[] = [];
  for (let second = Math.floor(after / 1000) + 1; beat && second * 1000 <= until; second++) {
    if (second % beat.period === beat.phase) found.push(second * 1000);
  }
  return found;
}

/** An instant that fell while an edit was under way may be due or not, unless it is due on both sides of it. */
function dueInstants({ edits }: Subject) {
  const certain: number[] = [];
  const possible = new Set<number>();
  edits.forEach(({ beat, sentAt, returnedAt }, index) => {
    const next = edits[index + 1];
    if (!next) return;
    const afterNext = instants(next.beat, next.sentAt, next.returnedAt);
    certain.push(...instants(beat, returnedAt, next.sentAt));
    certain.push(...instants(beat, next.sentAt, next.returnedAt).filter((instant) => afterNext.includes(instant)));
    for (const instant of instants(beat, sentAt, next.returnedAt)) possible.add(instant);
  });
  return { certain, possible: [...possible] };
}

function* coverage(subject: Subject, records: RunRecord[]) {
  const { certain, possible } = dueInstants(subject);
  const firings = records.filter(({ trigger }) => trigger === 'schedule');
  const covers = ({ dueAt, through = dueAt }: RunRecord, instant: number) =>
    Date.parse(dueAt) <= instant && instant <= Date.parse(through);
  for (const instant of possible) {
    const found = firings.filter((record) => covers(record, instant)).length;
    if (found > 1) yield `recorded twice: ${subject.id} at ${iso(instant)}`;
    if (found === 0 && certain.includes(instant)) yield `unrecorded instant: ${subject.id} at ${iso(instant)}`;
  }
  for (const record of firings) {
    const { id, dueAt, through = dueAt, count = 1 } = record;
    const within = (some: number[]) => some.filter((instant) => covers(record, instant)).length;
    if (![dueAt, through].every((end) => possible.includes(Date.parse(end)))) yield `not due: ${id}`;
    else if (count < within(certain) || count > within(possible)) yield `wrong count: ${id} says ${count}`;
  }
}

function* order(runs: Run[]) {
  for (const [index, { runId, from, timestamp, trigger, starts }] of runs.entries()) {
    if (new Set(starts.map(({ stage }) => stage)).size < starts.length) yield `double start: ${runId}`;
    if (trigger === 'schedule' && from < Date.parse(timestamp)) yield `early start: ${runId} at ${iso(from)}`;
    const beside = runs.slice(0, index).find(({ until }) => until > from);
    if (beside) yield `two at once: ${runId} and ${beside.runId}`;
  }
}

function* stops(ledger: Ledger, { id }: Subject, runs: Run[], records: RunRecord[]) {
  const own = ledger.stops.filter(({ automations }) => automations.includes(id));
  for (const { kind, set, lifted, going } of own) {
    const during = (at: number) => set.returnedAt < at && at < lifted.sentAt;
    for (const { runId, from, trigger, timestamp } of runs.filter((run) => !going.includes(run.runId))) {
      const broken =
        kind === 'held' ? during(from) : trigger === 'schedule' && (during(from) || during(Date.parse(timestamp)));
      if (broken) yield `started while ${kind}: ${runId} at ${iso(from)}, stopped since ${iso(set.returnedAt)}`;
    }
  }
  for (const record of records.filter(({ reason }) => reason === 'paused' || reason === 'held')) {
    const caused = own.some(
      ({ kind, set, lifted }) =>
        kind === record.reason &&
        set.sentAt <= Date.parse(record.finishedAt!) &&
        Date.parse(record.through ?? record.dueAt) <= lifted.returnedAt,
    );
    if (!caused) yield `false reason: ${record.id} says ${record.reason}`;
  }
}

function* truth(subject: Subject, runs: Run[], records: RunRecord[]) {
  for (const { runId, starts } of runs) {
    if (!records.some(({ id }) => id === runId)) yield `unrecorded run: ${runId}`;
    for (const { stage, at } of starts) {
      const needs = subject.stages.find(({ name }) => name === stage)?.needs ?? [];
      const passed = starts.filter(({ until, exitCode }) => until <= at && exitCode === 0).map((start) => start.stage);
      if (needs.some((need) => !passed.includes(need))) yield `before its needs: ${stage} of ${runId}`;
    }
  }
  for (const record of records) {
    const { id, status, reason, message } = record;
    const starts = runs.find(({ runId }) => runId === id)?.starts ?? [];
    const seen = [...new Set(starts.map(({ stage, exitCode }) => `${stage}=${exitCode}`))].sort().join();
    const told = record.stages.filter(({ startedAt }) => startedAt).map(({ name, exitCode }) => `${name}=${exitCode}`);
    const whole = subject.stages.map(({ name }) => `${name}=0`).sort();
    const failed = starts.some(({ exitCode }) => exitCode !== 0);
    const deserved = seen === '' ? 'skipped' : failed ? 'failed' : seen === whole.join() ? 'succeeded' : undefined;
    if (isOpen(record)) yield `left open: ${id}`;
    else if (reason === 'lost') yield `lost: ${id}: ${message}`;
    else if (status !== deserved || seen !== told.sort().join()) {
      yield `untrue record: ${id} says ${status} [${told.join()}] (${message}), and the stages say [${seen}]`;
    } else if (status === 'skipped' && !(reason && message)) yield `no reason: ${id}`;
  }
}

function* memory(runs: Run[], records: RunRecord[]) {
  let last: string | undefined;
  let success: string | undefined;
  for (const { runId, trigger, timestamp, lastTimestamp, lastSuccess } of runs) {
    if (lastTimestamp !== last) yield `wrong lastTimestamp: ${runId} got ${lastTimestamp}, not ${last}`;
    if (lastSuccess?.timestamp !== success) yield `wrong lastSuccess: ${runId} did not get ${success}`;
    if (trigger !== 'schedule') continue;
    if (last && timestamp < last) yield `out of order: ${runId} after ${last}`;
    last = timestamp;
    if (records.some(({ id, status }) => id === runId && status === 'succeeded')) success = timestamp;
  }
}
