import { CONTROL_MESSAGES } from '../protocol/control';
import { SECOND } from '../protocol/duration';
import { CONTROL_ID, QUEUES } from '../protocol/names';
import { refusal } from '../protocol/problems';
import { type Context, within } from './context';
import { GRPC, grpcCode } from './errors';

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

async function ping(context: Context, ms: number): Promise<boolean> {
  try {
    await within(context, ms, () => context.temporal.workflow.getHandle(CONTROL_ID).query(CONTROL_MESSAGES.ping));
    return true;
  } catch (error) {
    if (grpcCode(error) === GRPC.unavailable) throw error;
    return false;
  }
}

async function askForWorker(context: Context): Promise<boolean> {
  const askedAt = Date.now();
  // A worker that has asked for work since is only busy, and gets longer.
  const isBusy = async (): Promise<boolean> => (await listWorkers(context)).some(({ seenAt }) => seenAt > askedAt);
  return (await ping(context, 6 * SECOND)) || ((await isBusy()) && (await ping(context, 30 * SECOND)));
}

const asking = new WeakMap<Context, Promise<boolean>>();

/** Callers that ask at the same time share one question. No answer is kept, since the worker may die the next moment. */
export function workerAnswers(context: Context): Promise<boolean> {
  const answer = asking.get(context) ?? askForWorker(context).finally(() => asking.delete(context));
  asking.set(context, answer);
  return answer;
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
