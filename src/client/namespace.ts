import type { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { ATTRIBUTES, cliType } from '../protocol/names';
import { DAY, MINUTE, SECOND } from '../protocol/duration';
import type { Problem } from '../protocol/problems';
import { type Context, within } from './context';
import { explain, GRPC, grpcCode, isDenied } from './errors';
import { awaitListed, count } from './visibility';

/** Records live only as long as the namespace keeps closed workflows. */
export const RETENTION_DAYS = 90;
const RETENTION = msToTs(RETENTION_DAYS * DAY);

const INDEX_TYPES = { KEYWORD: 2, DATETIME: 6 };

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

/** One change to a namespace. */
interface Step {
  what: string;
  /** The same change as a command, for when this client may not make it. */
  byHand: string;
  request: () => Promise<unknown>;
}

const creation = ({ temporal, server: { namespace } }: Context): Step => ({
  what: `create the namespace "${namespace}"`,
  byHand: `temporal operator namespace create -n ${namespace} --retention ${RETENTION_DAYS}d`,
  request: () => temporal.workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod: RETENTION }),
});

export const retentionCommand = (namespace: string): string =>
  `temporal operator namespace update -n ${namespace} --retention ${RETENTION_DAYS}d`;

const longerRetention = ({ temporal, server: { namespace } }: Context): Step => ({
  what: `keep records for ${RETENTION_DAYS} days`,
  byHand: retentionCommand(namespace),
  request: () =>
    temporal.workflowService.updateNamespace({ namespace, config: { workflowExecutionRetentionTtl: RETENTION } }),
});

function newAttributes({ temporal, server: { namespace } }: Context, names: string[]): Step {
  const keys = Object.values(ATTRIBUTES).filter(({ name }) => names.includes(name));
  const flags = keys.map(({ name, type }) => `--name ${name} --type ${cliType(type)}`).join(' ');
  // Temporal Cloud serves the operator's calls to nobody, and has a tool of its own for this.
  const cloudFlags = keys.map(({ name, type }) => `--search-attribute ${name}=${cliType(type)}`).join(' ');
  const searchAttributes = Object.fromEntries(keys.map(({ name, type }) => [name, INDEX_TYPES[type]]));
  return {
    what: 'add the search attributes',
    byHand: [
      `temporal operator search-attribute create -n ${namespace} ${flags}`,
      `or, on Temporal Cloud: tcld namespace search-attributes add --namespace ${namespace} ${cloudFlags}`,
    ].join('\n'),
    request: () =>
      (temporal.connection as Connection).operatorService.addSearchAttributes({ namespace, searchAttributes }),
  };
}

function problemWith({ what, byHand }: Step, error: unknown): Problem {
  const denied = isDenied(error);
  const cause = denied ? 'This client lacks the right to' : `The server would not (${(error as Error).message})`;
  return {
    code: denied ? 'unauthorized' : 'unavailable',
    message: `${cause} ${what}. Ask an administrator to run: ${byHand}`,
  };
}

const takesQueries = (context: Context): Promise<boolean> =>
  count(context, []).then(
    () => true,
    () => false,
  );

/**
 * Creates the namespace and Matins's search attributes where they are missing. Safe to repeat.
 * The retention of a namespace that someone else made is theirs, so it is left as it is.
 */
export async function setUpNamespace(
  context: Context,
): Promise<{ done: string[]; retentionDays: number; problems: Problem[] }> {
  const done: string[] = [];
  const problems: Problem[] = [];
  const take = async (step: Step): Promise<void> => {
    try {
      await call(context, step.request);
      done.push(step.what);
    } catch (error) {
      if (grpcCode(error) !== GRPC.exists) problems.push(problemWith(step, error));
    }
  };

  let found = await inspectNamespace(context);
  if (!found) {
    await take(creation(context));
    if (problems.length > 0) return { done, retentionDays: 0, problems };
    // Each part of the server learns of it in its own time.
    await awaitListed(() => takesQueries(context), MINUTE);
    found = await inspectNamespace(context);
  }

  let retentionDays = found?.retentionDays ?? 0;
  if (context.server.embedded && retentionDays < RETENTION_DAYS) {
    await take(longerRetention(context));
    if (problems.length === 0) retentionDays = RETENTION_DAYS;
  }

  if (found && found.missingAttributes.length > 0) {
    await take(newAttributes(context, found.missingAttributes));
    if (problems.length === 0) await awaitListed(async () => (await missingAttributes(context)).length === 0, MINUTE);
  }
  return { done, retentionDays, problems };
}
