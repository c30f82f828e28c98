import { dirname, resolve } from 'node:path';
import { z } from 'zod';
import type { Definition, Owner, Policy } from '../protocol/definition';
import type { Problem } from '../protocol/problems';
import { Definer } from './define';
import { isMapping, readFields } from './fields';
import { type Finding, Findings, toProblem } from './findings';
import { recipeSchema } from './schema';
import { readSource } from './source';

export interface ReadOptions {
  /** Named in problems. In an operator's file, relative repo paths start from its folder. */
  file: string;
  owner: Owner;
  policy: Policy;
  now: number;
  /** The repo whose own recipe this is. Absent for an operator's file. */
  repo?: { name: string; url: string } | undefined;
  /** Overrides the recipe's own. */
  tenant?: string | undefined;
}

export interface RecipeProblem extends Problem {
  /** The name of the schedule that it belongs to. Absent for a problem of the whole file. */
  schedule?: string;
}

export interface Recipe {
  /** Every schedule with no problem of its own. Apply none of them unless `problems` is empty. */
  definitions: Definition[];
  problems: RecipeProblem[];
}

const MAX_AUTOMATIONS = 10_000;
/** A repo's problems are kept in its workflow's state. */
const MAX_PROBLEMS = 200;
const recipeFields = recipeSchema.extend({ schedules: z.array(z.unknown()).optional() });

const isExtension = (key: unknown): boolean => typeof key === 'string' && key.startsWith('x-');

interface TopLevel {
  tenant: string | undefined;
  schedules: unknown[];
}

function readTopLevel(value: unknown, { repo, policy }: ReadOptions, findings: Findings): TopLevel {
  const own = isMapping(value) ? Object.fromEntries(Object.entries(value).filter(([key]) => !isExtension(key))) : value;
  const fields = readFields(recipeFields, own ?? {}, 'A recipe', findings);
  const { tenant, schedules = [] } = fields?.sound ?? {};
  // Applying disables whatever the file no longer lists, so the wrong file must not pass for an empty one.
  if (fields && !repo && !fields.has('schedules') && !(isMapping(own) && 'schedules' in own)) {
    findings.add('This file has no "schedules" list. Add one, or write "schedules: []" to declare none.');
  }
  if (repo && schedules.length > policy.maxSchedules) {
    const message =
      `This recipe has ${schedules.length} schedules, and a repo may have ${policy.maxSchedules}. ` +
      'Remove some, or have the operator raise MATINS_MAX_SCHEDULES.';
    findings.at('schedules').add(message, 'too_many_schedules');
  }
  const repoCount = (entry: unknown): number => (isMapping(entry) && Array.isArray(entry.repo) ? entry.repo.length : 1);
  const automations = schedules.reduce<number>((sum, entry) => sum + repoCount(entry), 0);
  if (automations <= MAX_AUTOMATIONS) return { tenant, schedules };
  findings
    .at('schedules')
    .add(`This file makes ${automations} automations; the limit is ${MAX_AUTOMATIONS}. Split it.`);
  return { tenant, schedules: [] };
}

function capped(problems: RecipeProblem[], file: string): RecipeProblem[] {
  if (problems.length <= MAX_PROBLEMS) return problems;
  const message = `There are ${problems.length - MAX_PROBLEMS} more problems. Fix those above to see them.`;
  return [...problems.slice(0, MAX_PROBLEMS), { code: 'invalid_recipe', message, file }];
}

/** Reads YAML or JSON. Whatever is wrong comes back in `problems`, in the order of the file; nothing is thrown. */
export function readRecipe(text: string, options: ReadOptions): Recipe {
  const { file } = options;
  const source = readSource(text);
  if (Array.isArray(source)) {
    const faults = source.map((fault): Problem => ({ code: 'invalid_recipe', ...fault, file }));
    return { definitions: [], problems: capped(faults, file) };
  }

  const findings = new Findings();
  const { tenant, schedules } = readTopLevel(source.value, options, findings);
  const definer = new Definer({
    ...options,
    tenant: options.tenant ?? tenant?.trim(),
    baseFolder: dirname(resolve(file)),
  });
  const indexOf = ({ path }: Finding): unknown => (path[0] === 'schedules' ? path[1] : undefined);
  const doubts = source.findings.filter(({ path }) => path[0] !== 'stages' && !isExtension(path[0]));
  const doubted = new Set(doubts.map(indexOf));
  const definitions = schedules.flatMap((entry, index) => {
    const defined = definer.define(entry, findings.at('schedules', index));
    return doubted.has(index) ? [] : defined;
  });

  const problems = [...doubts, ...findings.all.map((finding) => ({ ...finding, line: source.lineOf(finding.path) }))]
    .sort((a, b) => a.line - b.line)
    .map((finding): RecipeProblem => {
      const entry = schedules[indexOf(finding) as number];
      const name = isMapping(entry) ? entry.name : undefined;
      return {
        ...toProblem(finding),
        file,
        line: finding.line,
        ...(typeof name === 'string' && { schedule: name.slice(0, 100) }),
      };
    });
  return { definitions, problems: capped(problems, file) };
}
