import { z } from 'zod';
import type { Stage } from '../protocol/definition';
import { DAY } from '../protocol/duration';
import { nearest } from '../text/spelling';
import { quote } from '../text/wording';
import { type Fields, isMapping, readDuration, readFields, TIMEOUT, toList, withoutUndefined } from './fields';
import type { Findings } from './findings';
import { MAX_STAGES, type StageInput, stageSchema } from './schema';

/** A stage's sound fields. It is a whole `Stage` when nothing was found wrong with it. */
export type StageDraft = Partial<Stage>;

const DEPLOY_KEYS = ['deploy', 'roll'];
const COOLDOWN = { min: 0, max: 60 * DAY };
const unchecked = z.unknown().optional();
const stageFields = stageSchema.extend({ cooldown: unchecked, timeout: unchecked });

const keyword = (value: unknown): unknown => (typeof value === 'string' ? value.trim().toLowerCase() : value);

function checkKind({ has, sound }: Fields<Omit<StageInput, 'cooldown' | 'timeout'>>, findings: Findings): void {
  if (has('cmd') && has('agent')) {
    findings.at('agent').add('A stage has "cmd" or "agent", not both. Make it two stages.');
  } else if (has('agent')) {
    if (has('prompt') === has('promptFile')) {
      findings.add(`An agent stage takes "prompt" or "promptFile". ${has('prompt') ? 'Remove' : 'Add'} one.`);
    }
    if (sound.gate) findings.at('gate').add('Only a "cmd" stage can be a gate. Put a gate stage before the agent.');
  } else if (has('cmd')) {
    for (const key of ['prompt', 'promptFile', 'model'] as const) {
      if (sound[key]) findings.at(key).add(`"${key}" is for agent stages. Remove it, or replace "cmd" with "agent".`);
    }
  } else {
    findings.add('This stage does nothing. Give it a "cmd", or an "agent" with a "prompt".');
  }
}

export function needsCheckout(key: string): string {
  return `"${key}" needs a checkout. Give the schedule a "repo" ("repo: ." is the file's folder), or use "matins repo add".`;
}

function readStage(input: unknown, hasRepo: boolean, findings: Findings): StageDraft {
  const deployKeys = isMapping(input) ? DEPLOY_KEYS.filter((key) => key in input) : [];
  for (const key of deployKeys) {
    findings.at(key).add(`A scheduled stage may not deploy. Remove "${key}" and deploy from CI.`, 'forbidden_stage');
  }
  const rest = isMapping(input)
    ? { ...input, deploy: undefined, roll: undefined, agent: keyword(input.agent), when: keyword(input.when) }
    : input;
  const fields = readFields(stageFields, rest, 'A stage', findings);
  if (!fields) return {};
  const { sound } = fields;
  if (deployKeys.length === 0) checkKind(fields, findings);

  if (sound.when && (!fields.has('needs') || sound.needs?.length === 0)) {
    findings.at('when').add('"when: failed" waits for a stage to fail. Name that stage in "needs".');
  }
  for (const key of ['promptFile', 'if_changed'] as const) {
    if (sound[key] && !hasRepo) findings.at(key).add(needsCheckout(key));
  }
  const secrets = toList(sound.secrets);
  for (const name of secrets ?? []) {
    if (Object.hasOwn(sound.env ?? {}, name)) {
      findings.at('env', name).add(`${quote(name)} is in both "env" and "secrets". Keep one.`);
    }
  }

  const variables = Object.entries(sound.env ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  return withoutUndefined({
    ...sound,
    needs: toList(sound.needs),
    if_changed: toList(sound.if_changed),
    cooldown: readDuration(sound.cooldown, COOLDOWN, findings.at('cooldown')),
    secrets,
    env: sound.env && Object.fromEntries(variables.map(([name, value]) => [name, String(value)])),
    timeout: readDuration(sound.timeout, TIMEOUT, findings.at('timeout')),
  });
}

function checkNames(stages: StageDraft[], written: string[], findings: Findings): void {
  // Names are also file names, and some file systems ignore case.
  const folded = stages.map(({ name }) => name?.toLowerCase());
  stages.forEach(({ name, needs = [] }, index) => {
    if (name && folded.indexOf(folded[index]) < index) {
      findings.at(index, 'name').add(`Two stages are named ${quote(name)}. Rename one.`, 'duplicate_name');
    }
    for (const need of needs.filter((need) => !written.includes(need))) {
      const others = stages.flatMap((stage) => (stage.name && stage.name !== name ? [stage.name] : []));
      const meant = /[,\s]/.test(need.trim()) ? undefined : nearest(need, others);
      const choices = others.length > 0 ? `Choose from ${others.join(', ')}, as a list: [a, b].` : 'Add that stage.';
      const message = `This schedule has no stage named ${quote(need)}. ${meant ? `Did you mean "${meant}"?` : choices}`;
      findings.at(index, 'needs').add(message, 'unknown_stage');
    }
  });
}

function checkCycles(stages: StageDraft[], findings: Findings): void {
  const cleared = new Set<number>();
  const visit = (index: number, trail: number[]): void => {
    if (index < 0 || cleared.has(index)) return;
    if (trail.includes(index)) {
      const circle = [...trail.slice(trail.indexOf(index)), index].map((at) => stages[at]?.name).join(' needs ');
      const message = `These stages wait for each other: ${circle}. Remove one of the needs.`;
      return findings.at(index, 'needs').add(message, 'stage_cycle');
    }
    for (const need of stages[index]?.needs ?? []) {
      const needed = stages.findIndex(({ name }) => name === need);
      visit(needed, [...trail, index]);
    }
    cleared.add(index);
  };
  stages.forEach((_, index) => visit(index, []));
}

export function readStages(inputs: unknown[], hasRepo: boolean, findings: Findings): StageDraft[] {
  if (inputs.length > MAX_STAGES) {
    findings.add(`There are ${inputs.length} stages; the limit is ${MAX_STAGES}. Join some into one script.`);
    return [];
  }
  const stages = Array.from(inputs, (input, index) => readStage(input, hasRepo, findings.at(index)));
  const written = inputs.flatMap((input) => (isMapping(input) && typeof input.name === 'string' ? [input.name] : []));
  checkNames(stages, written, findings);
  checkCycles(stages, findings);
  return stages;
}
