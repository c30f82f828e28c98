import type { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { ATTRIBUTES, cliType } from '../protocol/names';
import { DAY, MINUTE, SECOND } from '../protocol/duration';
import type { Problem } from '../protocol/problems';
import { type Context, explain, GRPC, grpcCode, within } from './context';
import { awaitListed, count } from './visibility';

/** Records live only as long as the namespace keeps closed workflows. */
export const RETENTION_DAYS = 90;

const INDEX_TYPES: Record<string, number> = { KEYWORD: 2, DATETIME: 6 };

const call = <T>(context: Context, request: () => Promise<T>): Promise<T> => within(context, 30 * SECOND, request);

/** A query is the one test that every client may make, on Temporal Cloud too, and that shows an attribute is in use. */
async function missingAttributes(context: Context): Promise<string[]> {
  const known = (names: string[]): Promise<boolean> =>
    count(context, ["WorkflowId = ''", ...names.map((name) => `${name} IS NULL`)]).then(
      () => true,
      (error: unknown) =>
        grpcCode(error) === GRPC.invalid || grpcCode(error) === GRPC.notFound ? false : Promise.reject(error as Error),
    );
  const names = Object.values(ATTRIBUTES).map(({ name }) => name);
  if (await known(names)) return [];
  const found = await Promise.all(names.map((name) => known([name])));
  return names.filter((_, index) => !found[index]);
}

/** Undefined when the namespace does not exist. */
export async function inspectNamespace(
  context: Context,
): Promise<{ retentionDays: number; missingAttributes: string[] } | undefined> {
  const { workflowService } = context.temporal;
  try {
    const { config } = await call(context, () =>
      workflowService.describeNamespace({ namespace: context.server.namespace }),
    );
    const retentionDays = (Number(config?.workflowExecutionRetentionTtl?.seconds ?? 0) * SECOND) / DAY;
    return { retentionDays, missingAttributes: await missingAttributes(context) };
  } catch (error) {
    if (grpcCode(error) === GRPC.notFound) return undefined;
    throw explain(context, error);
  }
}

/**
 * Creates the namespace and Matins's search attributes where they are missing. Safe to repeat.
 * The retention of a namespace that someone else made is theirs, so it is left as it is.
 */
export async function setUpNamespace(
  context: Context,
): Promise<{ done: string[]; retentionDays: number; problems: Problem[] }> {
  const { namespace } = context.server;
  const { workflowService, connection } = context.temporal;
  const done: string[] = [];
  const problems: Problem[] = [];
  const step = async (what: string, byHand: string, request: () => Promise<unknown>): Promise<void> => {
    try {
      await call(context, request);
      done.push(what);
    } catch (error) {
      if (grpcCode(error) === GRPC.exists) return;
      const denied = grpcCode(error) === GRPC.denied || grpcCode(error) === GRPC.unauthenticated;
      const cause = denied ? 'This client lacks the right to' : `The server would not (${(error as Error).message})`;
      problems.push({
        code: denied ? 'unauthorized' : 'unavailable',
        message: `${cause} ${what}. Ask an administrator to run: ${byHand}`,
      });
    }
  };
  const retention = { workflowExecutionRetentionPeriod: msToTs(RETENTION_DAYS * DAY) };

  let found = await inspectNamespace(context);
  if (!found) {
    await step(
      `create the namespace "${namespace}"`,
      `temporal operator namespace create -n ${namespace} --retention ${RETENTION_DAYS}d`,
      () => workflowService.registerNamespace({ namespace, ...retention }),
    );
    if (problems.length > 0) return { done, retentionDays: 0, problems };
    // Each part of the server learns of it in its own time.
    await awaitListed(
      () =>
        count(context, []).then(
          () => true,
          () => false,
        ),
      MINUTE,
    );
    found = await inspectNamespace(context);
  }
  let retentionDays = found?.retentionDays ?? 0;
  if (context.server.embedded && retentionDays < RETENTION_DAYS) {
    await step(
      `keep records for ${RETENTION_DAYS} days`,
      `temporal operator namespace update -n ${namespace} --retention ${RETENTION_DAYS}d`,
      async () => {
        await workflowService.updateNamespace({
          namespace,
          config: { workflowExecutionRetentionTtl: retention.workflowExecutionRetentionPeriod },
        });
        retentionDays = RETENTION_DAYS;
      },
    );
  }

  const keys = Object.values(ATTRIBUTES).filter(({ name }) => found?.missingAttributes.includes(name));
  if (keys.length > 0) {
    const typed = keys.map(({ name, type }) => ({ name, type: cliType(type) }));
    const flags = typed.map(({ name, type }) => `--name ${name} --type ${type}`).join(' ');
    // Temporal Cloud serves the operator's calls to nobody, and has a tool of its own for this.
    const cloudFlags = typed.map(({ name, type }) => `--search-attribute ${name}=${type}`).join(' ');
    const byHand = [
      `temporal operator search-attribute create -n ${namespace} ${flags}`,
      `or, on Temporal Cloud: tcld namespace search-attributes add --namespace ${namespace} ${cloudFlags}`,
    ].join('\n');
    const searchAttributes = Object.fromEntries(keys.map(({ name, type }) => [name, INDEX_TYPES[type] ?? 0]));
    await step('add the search attributes', byHand, () =>
      (connection as Connection).operatorService.addSearchAttributes({ namespace, searchAttributes }),
    );
    if (problems.length === 0) await awaitListed(async () => (await missingAttributes(context)).length === 0, MINUTE);
  }
  return { done, retentionDays, problems };
}
