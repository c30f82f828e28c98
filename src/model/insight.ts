import { z } from 'zod';
import { holdSchema } from './fleet';
import { instant, recordSchema } from './record';

const outcomeSchema = recordSchema
  .pick({ id: true, trigger: true, status: true, reason: true, dueAt: true, latenessMs: true })
  .extend({ durationMs: z.number().nullable() });

export const scoresSchema = z
  .object({
    automation: z.string(),
    latenessMs: z.object({ median: z.number(), worst: z.number() }).nullable().describe('Scheduled runs only.'),
    graceMs: z.number(),
    successRate: z.number().nullable().describe('0 to 1 over runs that succeeded or failed; null when there is none.'),
    succeeded: z.number(),
    failed: z.number(),
    cancelled: z.number(),
    durationMs: z.object({ median: z.number(), p95: z.number() }).nullable(),
    timeoutMs: z.number(),
    skips: z.record(z.string(), z.number()).describe('Skipped firings by reason.'),
    costUsd: z.number().describe('The sum of the costs that are known.'),
    runsOfUnknownCost: z.number(),
    pullRequests: z.object({
      opened: z.number(),
      merged: z.number(),
      closed: z.number(),
      mergedCosts: z.array(z.object({ number: z.number(), costUsd: z.number().nullable() })),
    }),
    lastRun: outcomeSchema.nullable(),
    recent: z.array(outcomeSchema).describe('Newest first.'),
  })
  .meta({ id: 'Scores', description: 'One automation over the last 30 days.' });

export const healthSchema = z
  .object({
    healthy: z.boolean(),
    problems: z.array(z.string()),
    server: z.object({ address: z.string(), namespace: z.string(), uiUrl: z.string().optional() }),
    workers: z.array(z.object({ identity: z.string(), seenAt: instant })),
    overdue: z.array(z.string()).describe('Automations and runs whose instant passed over a minute ago, untouched.'),
    automations: z.number(),
    running: z.number(),
    queued: z.number(),
    openAlerts: z.number(),
    holds: z.array(holdSchema),
  })
  .meta({ id: 'Health' });

export const explanationSchema = z
  .object({
    subject: z.string(),
    summary: z.string(),
    details: z.array(z.string()),
    stage: z.string().optional().describe('The stage that failed first.'),
    lastLines: z.string().optional(),
    nextStep: z.string().nullable(),
  })
  .meta({ id: 'Explanation' });

const tally = z.object({ succeeded: z.number(), failed: z.number(), skipped: z.number(), cancelled: z.number() });

export const digestSchema = z
  .object({
    since: instant,
    attention: z
      .array(
        z.object({
          kind: z.enum(['scheduler', 'alert', 'failed', 'not_run', 'hold', 'pull_request']),
          subject: z.string(),
          message: z.string(),
          url: z.string().optional(),
          critical: z.boolean().optional().describe('Of an alert.'),
        }),
      )
      .describe('What needs a person, the most urgent first.'),
    totals: tally,
    costUsd: z.number(),
    runsOfUnknownCost: z.number(),
    automations: z.array(tally.extend({ automation: z.string(), costUsd: z.number() })),
  })
  .meta({ id: 'Digest' });

export type Outcome = z.infer<typeof outcomeSchema>;
export type Scores = z.infer<typeof scoresSchema>;
export type Health = z.infer<typeof healthSchema>;
export type Explanation = z.infer<typeof explanationSchema>;
export type Digest = z.infer<typeof digestSchema>;
