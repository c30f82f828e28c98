import { Client, Connection, WorkflowNotFoundError, type WorkflowExecutionDescription } from '@temporalio/client';
import { findServer, type ServerAddress } from '../host/address';
import { Home } from '../host/home';
import { readSettings, type Settings } from '../host/settings';
import type { ControlMemo } from '../protocol/control';
import { MINUTE, SECOND } from '../protocol/duration';
import { CONTROL_ID } from '../protocol/names';
import { refusal } from '../protocol/problems';
import { GRPC, grpcCode, unreachable } from './errors';
import { retrying } from './retries';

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
}

export async function openContext(options: ConnectOptions = {}, known?: ServerAddress): Promise<Context> {
  const env = options.env ?? process.env;
  const home = new Home(options.home ?? env.MATINS_HOME ?? '');
  const settings = readSettings(home, env);
  const server = known ?? findServer(home, env);
  const interceptors = [retrying];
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
  };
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

/** Sends an update and waits for its answer. Call `requireWorker` first, so that none is left hanging. */
export async function update<T>(
  context: Context,
  workflowId: string,
  name: string,
  argument?: unknown,
  ms = MINUTE,
  updateId?: string,
): Promise<T> {
  const handle = context.temporal.workflow.getHandle(workflowId);
  try {
    return await within(context, ms, () => handle.executeUpdate<T, [unknown]>(name, { args: [argument], updateId }));
  } catch (error) {
    if (grpcCode(error) !== GRPC.deadline) throw error;
    throw refusal(
      'unavailable',
      `${workflowId} did not answer "${name}" in time. It may still take effect; see \`matins status\`.`,
    );
  }
}
