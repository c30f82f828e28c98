import type { RunRecord, StageRecord, StageSkipReason } from '../model/record';
import type { Stage } from '../protocol/definition';
import { parseDuration } from '../protocol/duration';
import type { Past } from '../protocol/run';

export interface StageFacts {
  now: number;
  /** Stages whose `if_changed` matched nothing. */
  unchanged: string[];
  stageStarts: Past['stageStarts'];
}

export type Verdict = Pick<RunRecord, 'status' | 'reason' | 'message'>;

export const CANCELLED: Verdict = { status: 'cancelled', reason: null, message: 'It was cancelled.' };

const SKIP_MESSAGES = {
  unchanged: 'Nothing that it watches has changed since the last success.',
  no_work: 'A gate before it printed nothing.',
  not_needed: 'Nothing that it needs failed.',
  cooldown: 'It, or a stage that it needs, is within its cooldown.',
  blocked: 'A stage that it needs did not pass.',
} satisfies Partial<Record<StageSkipReason, string>>;

type PlannedSkip = keyof typeof SKIP_MESSAGES;

const isOver = ({ status }: StageRecord): boolean => status !== 'pending' && status !== 'running';

/** An agent that runs only after a failure is left out, so that a probe is never held up for its sake. */
export const plannedAgents = (stages: Stage[]): Stage[] => stages.filter((stage) => stage.agent && !stage.when);

export function pendingRecords(stages: Stage[]): StageRecord[] {
  return stages.map(({ name, agent, resources }) => ({
    name,
    status: 'pending',
    ...(agent && { agent }),
    ...(resources && { resources }),
  }));
}

function reasonToSkip(stage: Stage, needs: StageRecord[], facts: StageFacts): PlannedSkip | undefined {
  if (stage.when === 'failed') {
    if (!needs.some((need) => need.status === 'failed')) return 'not_needed';
  } else {
    const unmet = needs.find((need) => need.quiet || (need.status !== 'succeeded' && need.reason !== 'unchanged'));
    if (unmet?.quiet) return 'no_work';
    if (unmet) return unmet.reason && unmet.reason in SKIP_MESSAGES ? (unmet.reason as PlannedSkip) : 'blocked';
  }
  if (facts.unchanged.includes(stage.name)) return 'unchanged';
  const lastStart = facts.stageStarts.find(([name]) => name === stage.name)?.[1];
  const cooling = stage.cooldown && lastStart !== undefined && facts.now - lastStart < parseDuration(stage.cooldown);
  return cooling ? 'cooldown' : undefined;
}

/** Skips every stage that can now be ruled out, and lists the pending ones that may start. */
export function advance(
  stages: Stage[],
  before: StageRecord[],
  facts: StageFacts,
): { records: StageRecord[]; ready: Stage[] } {
  const records = new Map(before.map((record) => [record.name, record]));
  const ready: Stage[] = [];
  for (const stage of stages) {
    const record = records.get(stage.name);
    const needs = (stage.needs ?? []).flatMap((name) => records.get(name) ?? []);
    if (record?.status !== 'pending' || !needs.every(isOver)) continue;
    const reason = reasonToSkip(stage, needs, facts);
    if (reason) {
      records.set(stage.name, { ...record, status: 'skipped', reason, message: SKIP_MESSAGES[reason] });
      return advance(stages, [...records.values()], facts);
    }
    ready.push(stage);
  }
  return { records: before, ready };
}

function foundNoWork(stages: Stage[], records: StageRecord[]): string | undefined {
  const ran = stages.filter((stage) =>
    records.some(({ name, status }) => name === stage.name && status === 'succeeded'),
  );
  if (ran.length === 0) return 'Every stage was skipped.';
  const quietGate = records.find((record) => record.quiet);
  const behindGate = (stage: Stage): boolean => ran.some((gate) => gate.gate && stage.needs?.includes(gate.name));
  const worked = ran.some((stage) => stage.agent || (!stage.gate && behindGate(stage)));
  return quietGate && !worked ? `The gate "${quietGate.name}" printed nothing.` : undefined;
}

export const inOrderOfEnding = (records: StageRecord[]): StageRecord[] =>
  records.toSorted((one, other) => ((one.finishedAt ?? '') < (other.finishedAt ?? '') ? -1 : 1));

/** The stage whose failure came first, and so caused the rest. */
export function firstFailure(records: StageRecord[]): StageRecord | undefined {
  return inOrderOfEnding(records.filter((record) => record.status === 'failed'))[0];
}

/** How a run ends whose stages are all over. */
export function verdictOf(stages: Stage[], records: StageRecord[]): Verdict {
  const failed = firstFailure(records);
  const cause = failed ?? records.find(({ reason }) => reason === 'quota' || reason === 'budget');
  if (cause) {
    const message = `Stage "${cause.name}" ${failed ? 'failed' : 'stopped'}. ${cause.message}`;
    return { status: failed ? 'failed' : 'skipped', reason: cause.reason as Verdict['reason'], message };
  }
  const noWork = foundNoWork(stages, records);
  if (noWork) return { status: 'skipped', reason: 'no_work', message: noWork };
  return { status: 'succeeded', reason: null, message: null };
}
