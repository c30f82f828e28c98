import { randomUUID } from 'node:crypto';
import { WorkflowFailedError } from '@temporalio/client';
import type { HostCalls } from '../../workflows/host-call';
import { SECOND } from '../protocol/duration';
import { QUEUES } from '../protocol/names';
import { type Context, within } from './context';
import { GRPC, grpcCode } from './errors';

/** Runs one of a host's activities there. Undefined when no worker on that host answers. */
export async function callHost<Name extends keyof HostCalls>(
  context: Context,
  host: string,
  name: Name,
  argument: Parameters<HostCalls[Name]>[0],
): Promise<{ answer: Awaited<ReturnType<HostCalls[Name]>> } | undefined> {
  const { temporal, server } = context;
  const workflowId = `call:${randomUUID()}`;
  const options = {
    workflowId,
    taskQueue: QUEUES.main,
    args: [host, name, argument],
    workflowExecutionTimeout: 8 * SECOND,
  };
  try {
    return { answer: await within(context, 12 * SECOND, () => temporal.workflow.execute('hostCall', options)) };
  } catch (error) {
    if (error instanceof WorkflowFailedError || grpcCode(error) === GRPC.deadline) return undefined;
    throw error;
  } finally {
    // Logs belong on their host, not in a history that is kept for months. Not every client may delete.
    const execution = { namespace: server.namespace, workflowExecution: { workflowId } };
    await within(context, 2 * SECOND, () => temporal.workflowService.deleteWorkflowExecution(execution)).catch(
      () => undefined,
    );
  }
}
