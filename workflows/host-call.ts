import { proxyActivities } from '@temporalio/workflow';
import type { HostActivities } from '../activities';
import { hostQueue } from '../src/protocol/names';
import { refuse } from './toolkit';

const CALLS = ['readLog', 'readDiff', 'recallWaiting'] as const;

export type HostCalls = Pick<HostActivities, (typeof CALLS)[number]>;

/** Lets a client reach one host, since only a workflow can start an activity. */
export async function hostCall(host: string, name: keyof HostCalls, argument: never): Promise<unknown> {
  if (!CALLS.includes(name)) throw refuse({ code: 'invalid_input', message: `A host answers ${CALLS.join(', ')}.` });
  const activities = proxyActivities<HostCalls>({
    taskQueue: hostQueue(host),
    scheduleToStartTimeout: '4s',
    startToCloseTimeout: '15s',
    retry: { maximumAttempts: 1 },
  });
  return activities[name](argument);
}
