import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { defaultPayloadConverter, mapFromPayloads, optionalTsToMs } from '@temporalio/common';
import { SECOND } from '../protocol/duration';
import { ATTRIBUTES, iso, keyword } from '../protocol/names';
import { refusal } from '../protocol/problems';
import { type Context, within } from './context';

/** A workflow as the index lists it. The index lags a little behind, so nothing that must be exact rests on it. */
export interface Listed<Memo> {
  id: string;
  state: 'open' | 'completed' | 'failed' | 'continued' | 'terminated' | 'broken';
  startedAt: number;
  closedAt?: number;
  memo: Memo;
}

const STATES: Record<number, Listed<unknown>['state']> = {
  1: 'open',
  2: 'completed',
  3: 'failed',
  4: 'terminated',
  5: 'terminated',
  6: 'continued',
};
export const stateOf = (code: number): Listed<unknown>['state'] => STATES[code] ?? 'broken';

const quote = (text: string): string => `'${keyword(text)}'`;

type Attribute = keyof typeof ATTRIBUTES;

/** Conditions of a list query. Every value passes through here, so a user's text stays a value. */
export const where = {
  type: (type: string): string => `WorkflowType = ${quote(type)}`,
  open: "ExecutionStatus = 'Running'",
  closed: "ExecutionStatus != 'Running'",
  is: (attribute: Attribute, value: string | undefined): string | undefined =>
    value === undefined ? undefined : `${ATTRIBUTES[attribute].name} = ${quote(value)}`,
  isNot: (attribute: Attribute, value: string): string => `${ATTRIBUTES[attribute].name} != ${quote(value)}`,
  oneOf: (attribute: Attribute, values: string[]): string =>
    `${ATTRIBUTES[attribute].name} IN (${values.map(quote).join(', ')})`,
  due: (comparison: '<' | '>=', ms: number): string => `${ATTRIBUTES.dueAt.name} ${comparison} ${quote(iso(ms))}`,
  id: (id: string): string => `WorkflowId = ${quote(id)}`,
  /** A run that was terminated by hand keeps the attribute that it had, and reads as cancelled. */
  runStatus: (status: string): string =>
    status === 'cancelled'
      ? `(${where.is('status', status)} OR ExecutionStatus = 'Terminated')`
      : `${where.is('status', status)}`,
  closedSince: (ms: number): string => `CloseTime >= ${quote(iso(ms))}`,
  closedBefore: (ms: number): string => `CloseTime < ${quote(iso(ms))}`,
};

export type Conditions = (string | undefined)[];

const queryOf = (conditions: Conditions): string => conditions.filter(Boolean).join(' AND ');

const cursorOf = (token: Uint8Array): string =>
  `${createHash('sha256').update(token).digest('hex').slice(0, 8)}${Buffer.from(token).toString('base64url')}`;

/** The server reports a damaged page token as a fault of its own, which the client retries. So cursors carry a check. */
function tokenOf(cursor: string): Buffer {
  const token = Buffer.from(cursor.slice(8), 'base64url');
  if (cursorOf(token) !== cursor) throw refusal('invalid_input', 'That cursor did not come from this list.', 'cursor');
  return token;
}

export async function listPage<Memo>(
  context: Context,
  conditions: Conditions,
  pageSize: number,
  cursor?: string,
): Promise<{ rows: Listed<Memo>[]; cursor?: string }> {
  const { executions, nextPageToken } = await within(context, 30 * SECOND, () =>
    context.temporal.workflowService.listWorkflowExecutions({
      namespace: context.server.namespace,
      query: queryOf(conditions),
      pageSize,
      nextPageToken: cursor ? tokenOf(cursor) : undefined,
    }),
  );
  const rows = executions.map(({ execution, status, startTime, closeTime, memo }) => ({
    id: execution?.workflowId ?? '',
    state: stateOf(status ?? 0),
    startedAt: optionalTsToMs(startTime) ?? 0,
    closedAt: optionalTsToMs(closeTime),
    memo: mapFromPayloads(defaultPayloadConverter, memo?.fields ?? {}) as Memo,
  }));
  return { rows, cursor: nextPageToken?.length ? cursorOf(nextPageToken) : undefined };
}

export async function listAll<Memo>(
  context: Context,
  conditions: Conditions,
  limit = Infinity,
): Promise<Listed<Memo>[]> {
  const rows: Listed<Memo>[] = [];
  let cursor: string | undefined;
  do {
    const page = await listPage<Memo>(context, conditions, Math.min(1000, limit - rows.length), cursor);
    rows.push(...page.rows);
    cursor = page.cursor;
  } while (cursor && rows.length < limit);
  return rows;
}

export async function count(context: Context, conditions: Conditions): Promise<number> {
  return (await within(context, 30 * SECOND, () => context.temporal.workflow.count(queryOf(conditions)))).count;
}

/** Workflows that live on through continue-as-new, each once, also while one hands over to its successor. */
export async function listLiving<Memo>(
  context: Context,
  type: string,
  conditions: Conditions = [],
): Promise<Listed<Memo>[]> {
  const recent = `(${where.open} OR ${where.closedSince(Date.now() - 5 * SECOND)})`;
  const newest = new Map<string, Listed<Memo>>();
  for (const row of await listAll<Memo>(context, [where.type(type), recent, ...conditions])) {
    if (row.startedAt >= (newest.get(row.id)?.startedAt ?? 0)) newest.set(row.id, row);
  }
  const living = [...newest.values()].filter(({ state }) => state === 'open' || state === 'continued');
  return living.sort((one, other) => (one.id < other.id ? -1 : 1));
}

/** Waits a moment for the index to show a write, so that the caller's next list has it. */
export async function awaitListed(isListed: () => Promise<boolean>, atMostMs = 5 * SECOND): Promise<void> {
  const deadline = Date.now() + atMostMs;
  for (let pause = 10; !(await isListed()) && Date.now() < deadline; pause = Math.min(pause * 2, 300))
    await sleep(pause);
}
