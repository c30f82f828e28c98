import { z } from 'zod';
import { PROBLEM_CODES } from '../protocol/problems';
import { instant } from './record';

export const problemSchema = z
  .object({
    code: z.enum(PROBLEM_CODES),
    message: z.string(),
    path: z.string().optional(),
    file: z.string().optional(),
    line: z.number().optional(),
  })
  .meta({ id: 'Problem' });

export const holdSchema = z
  .object({
    repo: z.string().optional(),
    tenant: z.string().optional(),
    reason: z.string(),
    since: instant,
  })
  .meta({ id: 'Hold', description: 'With neither `repo` nor `tenant`, a hold on everything.' });

export const repoSchema = z
  .object({
    name: z.string(),
    url: z.string(),
    tenant: z.string().optional(),
    branch: z.string().nullable(),
    head: z.string().nullable().describe('The newest commit read.'),
    adoptedCommit: z.string().nullable().describe('The commit whose schedules are in force.'),
    adoptedAt: instant.nullable(),
    automations: z.array(z.string()),
    errors: z.array(problemSchema).describe('Why the head was not adopted.'),
  })
  .meta({ id: 'Repo' });

export const alertSchema = z
  .object({
    id: z.string(),
    kind: z.enum(['failing', 'late', 'missed', 'recipe', 'credential']),
    severity: z.enum(['critical', 'warning']),
    message: z.string(),
    automation: z.string().optional(),
    repo: z.string().optional(),
    run: z.string().optional(),
    raisedAt: instant,
    resolvedAt: instant.nullable(),
  })
  .meta({ id: 'Alert' });

export type Hold = z.infer<typeof holdSchema>;
export type Repo = z.infer<typeof repoSchema>;
export type Alert = z.infer<typeof alertSchema>;
