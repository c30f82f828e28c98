import { createHash, randomUUID } from 'node:crypto';
import { WorkflowFailedError, WorkflowNotFoundError } from '@temporalio/client';
import { z } from 'zod';
import { recordSchema, type RunRecord, statusSchema, triggerSchema } from '../../model/record';
import { AUTOMATION_MESSAGES, type AutomationMemo } from '../../protocol/automation';
import { covers, describeHold } from '../../protocol/control';
import { SECOND } from '../../protocol/duration';
import { requestedRunId } from '../../protocol/names';
import { MatinsError, refusal } from '../../protocol/problems';
import { isOpen, type RunRequest } from '../../protocol/run';
import { findAutomation, matchAutomations } from '../automations';
import { type Context, readControl, update, within } from '../context';
import { GRPC, grpcCode } from '../errors';
import { automationId, automationPattern, operation, type Page, pageOf, paging, runId, text } from '../operation';
import { mapPooled } from '../pool';
import {
  automationFilter,
  type ListedRun,
  newestFirst,
  peekRun,
  readRecord,
  recordOf,
  runConditions,
} from '../records';
import { awaitListed, listAll, listPage, where } from '../visibility';
import { problemSchema } from '../../model/fleet';
import { NO_WORKER, requireWorker, workerAnswers, workerWatch } from '../workers';

const runOptions = {
  idempotencyKey: text.optional().describe('Asking again with the same key gives the same run.'),
  publish: z.boolean().default(true).describe('False rehearses: everything runs and nothing is pushed.'),
};

async function startRun(
  context: Context,
  { definition }: AutomationMemo,
  options: { idempotencyKey?: string; publish: boolean; rerun?: RunRequest['rerun'] },
): Promise<RunRecord> {
  const { idempotencyKey, publish, rerun } = options;
  const trigger = rerun ? 'rerun' : 'manual';
  const unique = idempotencyKey
    ? createHash('sha256').update(`${rerun?.of}\n${idempotencyKey}`).digest('hex')
    : randomUUID();
  const id = requestedRunId(definition.id, trigger, unique);
  if (idempotencyKey && (await peekRun(context, id))) return readRecord(context, id);

  const hold = (await readControl(context)).holds.find((candidate) => covers(candidate, definition));
  if (hold) throw refusal('held', describeHold(hold));
  await requireWorker(context);
  const request: RunRequest = { id, trigger, rehearsal: !publish, rerun };
  await update(context, definition.id, AUTOMATION_MESSAGES.run, request);
  // The automation answers once the server has made the run's workflow.
  return readRecord(context, id);
}

/** Waits for a run to end, for at most `ms`. */
async function awaitEnd(context: Context, id: string, ms: number): Promise<RunRecord> {
  await within(context, ms, () => context.temporal.workflow.getHandle(id).result()).catch((error: unknown) => {
    if (
      !(error instanceof WorkflowFailedError || error instanceof WorkflowNotFoundError) &&
      grpcCode(error) !== GRPC.deadline
    )
      throw error;
  });
  return readRecord(context, id);
}

/** The index learns of a run's status and of its closing one after the other, and digests go by the second. */
async function awaitEndListed(context: Context, record: RunRecord): Promise<RunRecord> {
  if (isOpen(record)) return record;
  const conditions = runConditions(where.id(record.id), where.closed);
  await awaitListed(async () => (await listAll(context, conditions)).length > 0);
  return record;
}

export async function requestCancel(context: Context, id: string): Promise<void> {
  await within(context, 10 * SECOND, () => context.temporal.workflow.getHandle(id).cancel()).catch((error: unknown) => {
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  });
}

export const triggerAutomation = operation({
  summary: 'Run an automation now. This ignores a pause, never a hold, and is refused while a run is in flight.',
  route: { method: 'POST', path: '/automations/{id}/trigger' },
  input: z.strictObject({ id: automationId, ...runOptions }),
  output: recordSchema,
  handler: async (context, { id, ...options }) => startRun(context, await findAutomation(context, id), options),
});

export const triggerMatching = operation({
  summary: 'Run every automation that matches, now. One that is refused does not stop the rest.',
  input: z.strictObject({ id: automationPattern, ...runOptions }),
  output: z.object({ runs: z.array(recordSchema), errors: z.array(problemSchema) }),
  async handler(context, { id, ...options }) {
    const answers = await mapPooled(await matchAutomations(context, id), (memo) =>
      startRun(context, memo, options).catch((error: unknown) => {
        if (error instanceof MatinsError && error.code !== 'unavailable') return error;
        throw error;
      }),
    );
    return {
      runs: answers.flatMap((answer) => (answer instanceof MatinsError ? [] : [answer])),
      errors: answers.flatMap((answer) => (answer instanceof MatinsError ? answer.errors : [])),
    };
  },
});

export const rerun = operation({
  summary: "Run again with an earlier run's commit and payload.",
  route: { method: 'POST', path: '/runs/{id}/rerun' },
  input: z.strictObject({ id: runId, ...runOptions }),
  output: recordSchema,
  async handler(context, { id, ...options }) {
    const original = await readRecord(context, id);
    if (isOpen(original)) throw refusal('overlap', `${id} has not ended yet.`);
    const { commit, payload, dueAt, automation } = original;
    let root = original;
    while (root.rerunOf) root = (await peekRun(context, root.rerunOf))?.record ?? { ...root, rerunOf: undefined };
    const source = {
      of: id,
      scheduled: root.trigger === 'schedule',
      timestamp: payload?.timestamp ?? dueAt,
      commit,
      payload,
    };
    return startRun(context, await findAutomation(context, automation), { ...options, rerun: source });
  },
});

export const rerunByCommit = operation({
  summary: 'Always refused: several automations and firings can share a repo and a commit. Rerun by run id.',
  route: { method: 'POST', path: '/runs/rerun' },
  input: z.looseObject({ repo: text.optional(), commit: text.optional() }),
  output: z.never(),
  handler(): Promise<never> {
    throw refusal(
      'ambiguous',
      'A repo and a commit do not name one run. Find its id under /runs, and use /runs/{id}/rerun.',
    );
  },
});

export const getRun = operation({
  summary: 'Read one record in full.',
  route: { method: 'GET', path: '/runs/{id}' },
  input: z.strictObject({ id: runId }),
  output: recordSchema,
  handler: (context, { id }) => readRecord(context, id),
});

export const waitForRun = operation({
  summary: 'Wait for a run to end, and give its record.',
  input: z.strictObject({ id: runId }),
  output: recordSchema,
  async handler(context, { id }) {
    const checkWorker = workerWatch(context, id);
    for (;;) {
      const record = await awaitEnd(context, id, 10 * SECOND);
      if (!isOpen(record)) return awaitEndListed(context, record);
      await checkWorker();
    }
  },
});

export const cancelRun = operation({
  summary: 'Stop a run: gently, then by force. A run that has ended is left as it is.',
  route: { method: 'POST', path: '/runs/{id}/cancel' },
  input: z.strictObject({ id: runId }),
  output: recordSchema,
  async handler(context, { id }) {
    const record = await readRecord(context, id);
    if (!isOpen(record)) return record;
    await requestCancel(context, id);
    if (!(await workerAnswers(context))) throw refusal('unavailable', `${NO_WORKER} ${id} is cancelled when one does.`);
    return awaitEndListed(context, await awaitEnd(context, id, 30 * SECOND));
  },
});

export const listRuns = operation({
  summary: 'List records, newest first.',
  route: { method: 'GET', path: '/runs' },
  input: z.strictObject({
    automation: automationId.optional(),
    repo: text.optional(),
    externalId: text.optional(),
    trigger: triggerSchema.optional(),
    status: statusSchema.optional(),
    since: z.iso.datetime({ offset: true }).optional().describe('Due at or after this instant.'),
    ...paging,
  }),
  output: pageOf(recordSchema),
  async handler(
    context,
    { automation, repo, externalId, trigger, status, since, limit, cursor },
  ): Promise<Page<RunRecord>> {
    const conditions = runConditions(
      where.is('automation', await automationFilter(context, automation)),
      where.is('repo', repo),
      where.is('externalId', externalId),
      where.is('trigger', trigger),
      status && where.runStatus(status),
      since && where.due('>=', Date.parse(since)),
    );
    const page = await listPage<ListedRun['memo']>(context, conditions, limit, cursor);
    const items = page.rows.map(recordOf).filter((record) => record.status === (status ?? record.status));
    return { items: items.sort(newestFirst), nextCursor: page.cursor ?? null };
  },
});
