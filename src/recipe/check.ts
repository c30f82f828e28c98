import { z } from 'zod';
import type { Definition, Owner, Policy } from '../protocol/definition';
import { MatinsError } from '../protocol/problems';
import { Definer, MAX_DEFINITION_BYTES } from './define';
import { isMapping, readFields, TIMEOUT, WAIT } from './fields';
import { Findings, toProblem } from './findings';
import { normalizeRepoUrl } from './repo-name';
import { readSchedule } from './schedule';
import { scheduleSchema } from './schema';

export interface DefineOptions {
  owner: Owner;
  policy: Policy;
  now: number;
  /** What relative repo paths start from. */
  baseFolder: string;
  tenant?: string | undefined;
}

/** One definition for each repo of a schedule given to the SDK. Throws with every problem. */
export function defineSchedule(input: unknown, options: DefineOptions): Definition[] {
  const findings = new Findings();
  const keySchema = z.object({ deduplicationKey: scheduleSchema.shape.deduplicationKey });
  const given = { deduplicationKey: isMapping(input) ? input.deduplicationKey : undefined };
  const key = readFields(keySchema, given, 'A schedule', findings)?.sound;
  const schedule = isMapping(input) ? { ...input, deduplicationKey: undefined } : input;
  const definitions = new Definer(options).define(schedule, findings);
  if (key?.deduplicationKey && definitions.length > 1) {
    findings.at('deduplicationKey').add('A deduplicationKey stands for one automation. Give one repo with it.');
  }
  if (findings.all.length > 0) throw new MatinsError(findings.all.map(toProblem));
  return definitions.map((definition) => ({ ...definition, ...key }));
}

/** What a stored definition has beyond being valid input: defaults filled in and no shorthand. */
function buildStoredSchema(): z.ZodType<{ id: string; scope: string; schedule: { repo?: string | undefined } }> {
  const list = z.array(z.string()).optional();
  const stage = z.object({
    needs: list,
    if_changed: list,
    secrets: list,
    env: z.record(z.string(), z.string()).optional(),
  });
  return z.object({
    id: z.string(),
    scope: z.string().regex(/^[a-z0-9][a-z0-9._-]*$/),
    owner: z.union([
      z.object({ kind: z.literal('api') }),
      z.object({ kind: z.enum(['file', 'repo']), source: z.string() }),
    ]),
    tenant: z.string().optional(),
    deduplicationKey: z.string().optional(),
    schedule: z.object({
      at: z.iso.datetime().optional(),
      timezone: z.string(),
      enabled: z.boolean(),
      repo: z.string().optional(),
      externalId: z.string().optional(),
      publish: z.object({ paths: list }).optional(),
      stages: z.array(stage),
    }),
    limits: z.object({
      graceMs: z.number().min(0).max(WAIT.max),
      queueTimeoutMs: z.number().min(0).max(WAIT.max),
      timeoutMs: z.number().positive().max(TIMEOUT.max),
      offsetMs: z.number().min(0).max(WAIT.max),
    }),
  });
}
let storedSchema: ReturnType<typeof buildStoredSchema> | undefined;

/** Whether a workflow can safely run by this value. The operator's policy is not consulted. */
export function isDefinition(value: unknown): value is Definition {
  const { data } = (storedSchema ??= buildStoredSchema()).safeParse(value);
  if (!data) return false;
  const findings = new Findings();
  const draft = readSchedule((value as Definition).schedule, false, findings);
  const { repo } = data.schedule;
  if (repo !== undefined) findings.attempt(() => normalizeRepoUrl(repo, '/'));
  if (findings.all.length > 0 || data.id !== `${data.scope}/${draft?.name}`) return false;
  return Buffer.byteLength(JSON.stringify(draft)) <= MAX_DEFINITION_BYTES;
}
