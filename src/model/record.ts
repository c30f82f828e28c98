import { z } from 'zod';
import { AGENT_NAMES } from '../protocol/definition';
import { RUN_STATUSES, TRIGGERS } from '../protocol/run';

export const instant = z.string().meta({ format: 'date-time' });

export const triggerSchema = z.enum(TRIGGERS);
export const statusSchema = z.enum(RUN_STATUSES);

const failureReason = z.enum([
  'stage_failed',
  'timeout',
  'invalid_recipe',
  'checkout_failed',
  'secret_missing',
  'sandbox_unavailable',
  'agent_missing',
  'agent_auth',
  'agent_denied',
  'budget',
  'publish_failed',
  'lost',
]);
const skipReason = z.enum(['missed', 'overlap', 'paused', 'held', 'queue_timeout', 'quota', 'budget', 'no_work']);
const stageSkipReason = z.enum(['unchanged', 'no_work', 'not_needed', 'cooldown', 'blocked', 'quota', 'budget']);
const reasonSchema = z.enum([...failureReason.options, ...skipReason.options]);

const stageRecordSchema = z.object({
  name: z.string(),
  agent: z.enum(AGENT_NAMES).optional(),
  status: z.enum(['pending', 'running', 'succeeded', 'failed', 'skipped', 'cancelled']),
  reason: z.enum([...failureReason.options, ...stageSkipReason.options]).optional(),
  message: z.string().optional(),
  exitCode: z.number().optional(),
  startedAt: instant.optional(),
  finishedAt: instant.optional(),
  quiet: z.boolean().optional().describe('A gate that printed nothing.'),
  tail: z.string().optional().describe("The end of a failed stage's log. Left out of lists."),
  answer: z.string().nullable().optional().describe("The agent's final answer. Lists hold only its start."),
  usage: z
    .object({ inputTokens: z.number(), cachedInputTokens: z.number(), outputTokens: z.number() })
    .nullable()
    .optional(),
  costUsd: z.number().nullable().optional(),
  sessionId: z.string().nullable().optional().describe("The agent's own id, for resuming by hand."),
  credential: z.string().optional().describe('A label for the credential used; not the credential.'),
  resources: z
    .object({ cpu: z.union([z.number(), z.string()]), memory: z.union([z.number(), z.string()]) })
    .partial()
    .optional(),
});

const lastSuccessSchema = z.object({ timestamp: instant, commit: z.string().nullable() });

const payloadSchema = z.object({
  timestamp: instant,
  lastTimestamp: instant.optional(),
  upcoming: z.array(instant),
  timezone: z.string(),
  scheduleId: z.string(),
  externalId: z.string().optional(),
  runId: z.string(),
  trigger: triggerSchema,
  commit: z.string().optional(),
  lastSuccess: lastSuccessSchema.optional(),
});

export const recordSchema = z
  .object({
    id: z.string(),
    automation: z.string(),
    trigger: triggerSchema,
    status: statusSchema,
    reason: reasonSchema.nullable(),
    message: z.string().nullable().describe('The reason, in words.'),
    dueAt: instant.describe('The due instant; for a manual run or a rerun, when it was asked for.'),
    through: instant.optional().describe('The last instant of a record that covers a range.'),
    count: z.number().optional().describe('How many instants a skip covers.'),
    startedAt: instant.nullable(),
    finishedAt: instant.nullable(),
    latenessMs: z.number().nullable().describe('Scheduled runs only.'),
    commit: z.string().nullable(),
    costUsd: z.number().nullable().describe('Null when unknown.'),
    reservedUsd: z.number().optional().describe('What the run set aside from its budgets.'),
    stages: z.array(stageRecordSchema),
    diff: z.object({ files: z.number(), insertions: z.number(), deletions: z.number() }).optional(),
    changeLost: z.string().optional().describe('Why the change could not be kept.'),
    publish: z
      .object({
        outcome: z.enum(['opened', 'updated', 'unchanged', 'human_edited', 'rejected', 'rehearsed']),
        url: z.string().nullable(),
        message: z.string(),
        branch: z.string().optional(),
        commit: z.string().nullable().optional(),
        tree: z.string().optional(),
        pullRequest: z.number().nullable().optional(),
        checkedBy: z.array(z.string()).optional().describe('The stages that ran on exactly this tree.'),
      })
      .nullable(),
    pullRequests: z
      .array(z.object({ number: z.number(), state: z.enum(['open', 'merged', 'closed']) }))
      .optional()
      .describe("The automation's newest pull requests, as this run found them."),
    host: z.string().optional(),
    rerunOf: z.string().optional(),
    payload: payloadSchema.optional().describe('What the stages were told. Left out of lists.'),
  })
  .meta({ id: 'Run' });

export type Trigger = z.infer<typeof triggerSchema>;
export type RunStatus = z.infer<typeof statusSchema>;
export type FailureReason = z.infer<typeof failureReason>;
export type SkipReason = z.infer<typeof skipReason>;
export type StageSkipReason = z.infer<typeof stageSkipReason>;
export type StageRecord = z.infer<typeof stageRecordSchema>;
export type LastSuccess = z.infer<typeof lastSuccessSchema>;
export type Payload = z.infer<typeof payloadSchema>;
export type RunRecord = z.infer<typeof recordSchema>;
