import { type WorkflowExecutionDescription, WorkflowFailedError } from '@temporalio/client';
import type { RunRecord } from '../model/record';
import { SECOND } from '../protocol/duration';
import { ATTRIBUTES, automationOf, iso } from '../protocol/names';
import { MatinsError, refusal } from '../protocol/problems';
import { isOpen, recordInFailure, VOID } from '../protocol/run';
import { findAutomation } from './automations';
import { type Context, describe, within } from './context';
import { type Conditions, listAll, type Listed, stateOf, where } from './visibility';

export type ListedRun = Listed<{ record: RunRecord }>;

/** A run that was closed from outside, as in Temporal's Web UI, had no chance to write its own end. */
export function recordOf({
  memo: { record },
  state,
  closedAt,
}: Pick<ListedRun, 'memo' | 'state' | 'closedAt'>): RunRecord {
  if (state === 'open' || !isOpen(record)) return record;
  const ending =
    state === 'terminated'
      ? ({ status: 'cancelled', message: 'Its workflow was terminated in Temporal.' } as const)
      : ({ status: 'failed', reason: 'lost', message: 'Its workflow ended without a result.' } as const);
  const stages = record.stages.map((stage) =>
    stage.status === 'running' || stage.status === 'pending' ? { ...stage, status: 'cancelled' as const } : stage,
  );
  return { ...record, ...ending, stages, finishedAt: iso(closedAt ?? Date.now()) };
}

export const runConditions = (...conditions: Conditions): Conditions => [
  where.type('run'),
  where.isNot('status', VOID),
  ...conditions,
];

export const newestFirst = (one: RunRecord, other: RunRecord): number =>
  one.dueAt === other.dueAt ? (one.id < other.id ? -1 : 1) : one.dueAt < other.dueAt ? 1 : -1;

export async function listRecords(context: Context, conditions: Conditions, limit?: number): Promise<RunRecord[]> {
  const rows = await listAll<ListedRun['memo']>(context, runConditions(...conditions), limit);
  return rows.map(recordOf).sort(newestFirst);
}

/** Exact, not from the index. `record` is as lists give it, and null for a run that turned out not to be due. */
export async function peekRun(
  context: Context,
  id: string,
): Promise<{ record: RunRecord | null; state: ListedRun['state'] } | undefined> {
  const found = await describe(context, id);
  return found?.type === 'run' ? readDescription(found) : undefined;
}

function readDescription(found: WorkflowExecutionDescription): { record: RunRecord | null; state: ListedRun['state'] } {
  const state = stateOf(found.status.code);
  if (found.typedSearchAttributes.get(ATTRIBUTES.status) === VOID) return { record: null, state };
  return {
    record: recordOf({ memo: found.memo as ListedRun['memo'], state, closedAt: found.closeTime?.getTime() }),
    state,
  };
}

export const noSuchRun = (id: string): Error =>
  refusal(
    'not_found',
    `There is no run "${id}". A run's id has the form api/deps@2027-01-04T14:00:00Z, and \`matins runs ${automationOf(id)}\` lists them.`,
  );

/** The whole record, with answers, log tails and payload, once the run is over. */
export async function readRecord(context: Context, id: string): Promise<RunRecord> {
  const found = await peekRun(context, id);
  if (!found?.record) throw noSuchRun(id);
  if (found.state !== 'completed' && found.state !== 'failed') return found.record;
  try {
    return await within(
      context,
      10 * SECOND,
      () => context.temporal.workflow.getHandle(id).result() as Promise<RunRecord>,
    );
  } catch (error) {
    if (error instanceof WorkflowFailedError) return recordInFailure(error) ?? found.record;
    throw error;
  }
}

/** Records outlive their automation, so an id is taken as it is. */
export async function automationFilter(context: Context, idOrName: string | undefined): Promise<string | undefined> {
  if (idOrName === undefined) return undefined;
  try {
    return (await findAutomation(context, idOrName)).definition.id;
  } catch (error) {
    const id = idOrName.includes('/') ? idOrName : `local/${idOrName}`;
    const deleted = error instanceof MatinsError && error.code === 'not_found';
    if (deleted && (await listAll(context, runConditions(where.is('automation', id)), 1)).length > 0) return id;
    throw error;
  }
}
