import {
  ApplicationFailure,
  Client,
  Connection,
  defaultGrpcRetryOptions,
  isGrpcServiceError,
  makeGrpcRetryInterceptor,
  ServiceError,
  WorkflowNotFoundError,
  type WorkflowExecutionDescription,
} from '@temporalio/client';
import { findServer, type ServerAddress } from '../host/address';
import { Home } from '../host/home';
import { readSettings, type Settings } from '../host/settings';
import { CONTROL_MESSAGES, type ControlMemo } from '../protocol/control';
import { MINUTE, SECOND } from '../protocol/duration';
import { CONTROL_ID, QUEUES, REFUSAL } from '../protocol/names';
import { MatinsError, type Problem, refusal } from '../protocol/problems';

export interface ConnectOptions {
  /** Instead of MATINS_HOME. */
  home?: string;
  /** Instead of `process.env`, for settings and for Temporal's own variables. */
  env?: NodeJS.ProcessEnv;
}

/** What every operation works with. */
export interface Context {
  temporal: Client;
  server: ServerAddress;
  home: Home;
  settings: Settings;
  env: NodeJS.ProcessEnv;
  /** Until when a worker is taken to be alive without asking again. */
  workerSeenUntil: number;
}

export const GRPC = {
  invalid: 3,
  deadline: 4,
  notFound: 5,
  exists: 6,
  denied: 7,
  unavailable: 14,
  unauthenticated: 16,
};

export function grpcCode(error: unknown): number | undefined {
  if (isGrpcServiceError(error)) return error.code;
  return error instanceof Error && error.cause ? grpcCode(error.cause) : undefined;
}

export async function openContext(options: ConnectOptions = {}, known?: ServerAddress): Promise<Context> {
  const env = options.env ?? process.env;
  const home = new Home(options.home ?? env.MATINS_HOME ?? '');
  const settings = readSettings(home, env);
  const server = known ?? findServer(home, env);
  // With the default ten tries, a server that has gone is reported only after twenty seconds.
  const interceptors = [makeGrpcRetryInterceptor(defaultGrpcRetryOptions({ maxAttempts: 6 }))];
  const connection = await Connection.connect({ ...server.options, interceptors, connectTimeout: '3s' }).catch(
    (error: unknown) => {
      throw unreachable(server, error);
    },
  );
  const temporal = new Client({ connection, namespace: server.namespace });
  return {
    temporal,
    server: { ...server, uiUrl: settings.temporalUi ?? server.uiUrl },
    home,
    settings,
    env,
    workerSeenUntil: 0,
  };
}

/** gRPC does not say whether nothing listens or the handshake failed, so the advice follows from the settings. */
function adviceOnSilence({ options: { tls } }: ServerAddress): string {
  if (!tls) return 'Start it (`matins up`), or check TEMPORAL_ADDRESS and TEMPORAL_TLS_*.';
  const client =
    typeof tls === 'object' && tls.clientCertPair
      ? 'It may not trust the client certificate.'
      : 'If it asks for a client certificate, set TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH.';
  return `${client} Also check TEMPORAL_ADDRESS, TEMPORAL_TLS_SERVER_CA_CERT_PATH and TEMPORAL_TLS_SERVER_NAME.`;
}

function unreachable(server: ServerAddress, error: unknown): MatinsError {
  const { address } = server.options;
  const code = grpcCode(error);
  return code === GRPC.denied || code === GRPC.unauthenticated
    ? refusal(
        'unauthorized',
        `The Temporal server at ${address} refused this client. Check TEMPORAL_API_KEY, TEMPORAL_NAMESPACE and TEMPORAL_TLS_*.`,
      )
    : refusal('unavailable', `The Temporal server at ${address} does not answer. ${adviceOnSilence(server)}`);
}

/** Turns what Temporal throws into a refusal that a person can act on. Anything else is a bug and passes through. */
export function explain({ server }: Context, error: unknown): unknown {
  if (error instanceof MatinsError || !(error instanceof Error)) return error;
  if (error.cause instanceof ApplicationFailure && error.cause.type === REFUSAL) {
    return new MatinsError(error.cause.details?.[0] as Problem[]);
  }
  const code = grpcCode(error);
  const detail = error.cause instanceof Error ? error.cause.message : error.message;
  if (
    error.name === 'NamespaceNotFoundError' ||
    (code === GRPC.notFound && /namespace/i.test(detail)) ||
    /search attribute/i.test(detail)
  ) {
    return refusal(
      'unavailable',
      `The namespace "${server.namespace}" is not set up. Run \`matins setup\`, or start a worker.`,
    );
  }
  if (code === GRPC.invalid) return refusal('invalid_input', detail);
  return code !== undefined || error instanceof ServiceError ? unreachable(server, error) : error;
}

/** Bounds the calls made inside, so that a server that went away gives an error and not a hang. */
export const within = <T>({ temporal }: Context, ms: number, calls: () => Promise<T>): Promise<T> =>
  temporal.withDeadline(Date.now() + ms, calls);

export async function describe(
  context: Context,
  workflowId: string,
): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await within(context, 10 * SECOND, () => context.temporal.workflow.getHandle(workflowId).describe());
  } catch (error) {
    if (error instanceof WorkflowNotFoundError && !/namespace/i.test(error.message)) return undefined;
    throw error;
  }
}

export async function readControl(context: Context): Promise<ControlMemo> {
  const control = await describe(context, CONTROL_ID);
  return { holds: [], quotas: {}, ...(control?.memo as Partial<ControlMemo> | undefined) };
}

/** A worker's identity is `<pid>@<host id>`. The server lists a worker for some minutes after it died. */
export async function listWorkers(context: Context): Promise<{ identity: string; host: string; seenAt: number }[]> {
  const { pollers } = await within(context, 10 * SECOND, () =>
    context.temporal.workflowService.describeTaskQueue({
      namespace: context.server.namespace,
      taskQueue: { name: QUEUES.main },
      taskQueueType: 1,
    }),
  );
  return pollers.map(({ identity, lastAccessTime }) => ({
    identity: identity ?? '',
    host: identity?.split('@')[1] ?? '',
    seenAt: Number(lastAccessTime?.seconds ?? 0) * SECOND,
  }));
}

export async function workerAnswers(context: Context): Promise<boolean> {
  if (Date.now() < context.workerSeenUntil) return true;
  try {
    await within(context, 7 * SECOND, () =>
      context.temporal.workflow.getHandle(CONTROL_ID).query(CONTROL_MESSAGES.ping),
    );
  } catch (error) {
    if (grpcCode(error) === GRPC.unavailable) throw error;
    return false;
  }
  context.workerSeenUntil = Date.now() + 2 * SECOND;
  return true;
}

export const NO_WORKER = 'No worker answers. Start one with `matins up` or `matins worker`.';

export async function requireWorker(context: Context): Promise<void> {
  if (!(await workerAnswers(context))) throw refusal('unavailable', NO_WORKER);
}

/** For whoever waits on a run: call it after each quiet spell. A worker may be restarting, so one silence is not the end. */
export function workerWatch(context: Context, runId: string): () => Promise<void> {
  let silences = 0;
  return async () => {
    silences = (await workerAnswers(context)) ? 0 : silences + 1;
    if (silences >= 2) throw refusal('unavailable', `${NO_WORKER} ${runId} goes on when one does.`);
  };
}

/** Sends an update and waits for its answer. Call `requireWorker` first, so that none is left hanging. */
export async function update<T>(
  context: Context,
  workflowId: string,
  name: string,
  argument?: unknown,
  ms = MINUTE,
): Promise<T> {
  const handle = context.temporal.workflow.getHandle(workflowId);
  try {
    return await within(context, ms, () => handle.executeUpdate<T, [unknown]>(name, { args: [argument] }));
  } catch (error) {
    if (grpcCode(error) !== GRPC.deadline) throw error;
    throw refusal(
      'unavailable',
      `${workflowId} did not answer "${name}" in time. It may still take effect; see \`matins status\`.`,
    );
  }
}
