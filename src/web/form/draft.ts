import type { Schedule, Stage } from '../../protocol/definition';
import { wallClock } from '../format';

/** A schedule as it is being typed. It starts as the whole automation, so what the form does not show is carried along. */
export type Draft = Schedule;

export interface DraftProps {
  draft: Draft;
  change: (fields: Partial<Draft>) => void;
}

export function newDraft(): Draft {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  return { name: '', enabled: true, cron: '0 9 * * 1-5', timezone: timeZone, stages: [{ name: 'main', cmd: '' }] };
}

/** Its one instant is stored in UTC, and typed in its own zone. */
export const draftOf = (schedule: Schedule): Draft => ({
  ...schedule,
  at: schedule.at && wallClock(schedule.at, schedule.timezone),
});

/** Only what differs is sent, so that an edit made elsewhere to another field stands. Null clears a field. */
export function changesOf(original: Draft, draft: Draft): object {
  const fields = Object.keys({ ...original, ...draft }) as (keyof Draft)[];
  const changed = fields.filter((field) => JSON.stringify(original[field]) !== JSON.stringify(draft[field]));
  // The same date and time in another zone is another instant.
  if (draft.at && changed.includes('timezone')) changed.push('at');
  return Object.fromEntries(changed.map((field) => [field, draft[field] ?? null]));
}

export function addStage(stages: Stage[]): Stage[] {
  let number = stages.length + 1;
  while (stages.some(({ name }) => name === `stage-${number}`)) number++;
  return [...stages, { name: `stage-${number}`, cmd: '', needs: stages.slice(-1).map(({ name }) => name) }];
}

/** What needed the stage now needs what it needed, so that the order of the rest holds. */
export function removeStage(stages: Stage[], index: number): Stage[] {
  const removed = stages[index];
  const inherit = (needs: string[]): string[] => [
    ...new Set(needs.flatMap((need) => (need === removed?.name ? (removed.needs ?? []) : need))),
  ];
  return stages.toSpliced(index, 1).map((stage) => ({ ...stage, needs: stage.needs && inherit(stage.needs) }));
}

/** `needs` follow the new name, unless another stage has it: that would tangle the two. */
export function renameStage(stages: Stage[], index: number, name: string): Stage[] {
  const former = stages[index]?.name;
  if (stages.some((stage) => stage.name === name)) return stages;
  return stages.map((stage, at) => ({
    ...stage,
    name: at === index ? name : stage.name,
    needs: stage.needs?.map((need) => (need === former ? name : need)),
  }));
}

/** The text that was typed moves between the command and the prompt. */
export function withRunner(stage: Stage, agent: Stage['agent']): Stage {
  const { cmd, prompt, promptFile, model: _model, ...rest } = stage;
  if (!agent) return { ...rest, agent, cmd: cmd ?? prompt ?? '' };
  return promptFile === undefined ? { ...rest, agent, prompt: prompt ?? cmd ?? '' } : { ...rest, agent, promptFile };
}
