import { z } from 'zod';
import type { Schedule } from '../protocol/definition';
import { instant, recordSchema } from './record';

const lastRunSchema = recordSchema.pick({ id: true, status: true, reason: true, dueAt: true, finishedAt: true });

const facts = z.object({
  id: z.string(),
  name: z.string(),
  scope: z.string(),
  owner: z.object({ kind: z.enum(['api', 'file', 'repo']), source: z.string().optional() }),
  tenant: z.string().optional(),
  deduplicationKey: z.string().optional(),
  description: z.string().describe('The schedule in words.'),
  timezone: z.string(),
  enabled: z.boolean(),
  retired: z.boolean().describe('Disabled because it vanished from its recipe.'),
  paused: z.boolean(),
  nextRun: instant.nullable().describe('When it next starts, spread included. Computed on each read.'),
  lastRun: lastRunSchema.nullable().describe('The newest ended run that started or failed.'),
  failureStreak: z.number(),
  limits: z.object({ graceMs: z.number(), queueTimeoutMs: z.number(), timeoutMs: z.number(), offsetMs: z.number() }),
});

export const automationSchema = facts
  .loose()
  .meta({ id: 'Automation', description: 'These facts, beside the fields of its schedule.' });

export type LastRun = z.infer<typeof lastRunSchema>;
export type Automation = z.infer<typeof facts> & Schedule;
