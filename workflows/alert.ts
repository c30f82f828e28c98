import { WorkflowExecutionAlreadyStartedError } from '@temporalio/common';
import {
  CancellationScope,
  condition,
  defineSignal,
  getExternalWorkflowHandle,
  proxyActivities,
  setHandler,
  startChild,
  workflowInfo,
} from '@temporalio/workflow';
import type { FleetActivities } from '../activities';
import type { Alert } from '../src/model/fleet';
import { attributePairs, iso, RESOLVE_ALERT } from '../src/protocol/names';
import type { AlertDraft } from '../src/rules/alerts';
import { show } from './toolkit';

const { deliverAlert } = proxyActivities<FleetActivities>({
  startToCloseTimeout: '30s',
  scheduleToCloseTimeout: '24h',
  retry: { initialInterval: '1s', maximumInterval: '10m' },
});

const DETACHED_CHILD = { parentClosePolicy: 'ABANDON', cancellationType: 'ABANDON' } as const;

/** Open for as long as the trouble lasts, so its id is what keeps it from being raised twice. */
export async function alert(raised: Alert): Promise<void> {
  let resolved = false;
  setHandler(defineSignal(RESOLVE_ALERT), () => void (resolved = true));
  CancellationScope.current().cancelRequested.catch(() => (resolved = true));
  await CancellationScope.nonCancellable(async () => {
    await deliver(raised, 'raised');
    await condition(() => resolved);
    const over = { ...raised, resolvedAt: iso(Date.now()) };
    show({ alert: over }, { status: 'resolved' });
    await deliver(over, 'resolved');
  });
}

/** Apart from the alert, so that a webhook that is down does not keep the alert open. */
export async function alertDelivery(delivered: Alert): Promise<void> {
  await deliverAlert(delivered, workflowInfo().workflowId);
}

async function deliver(delivered: Alert, event: string): Promise<void> {
  const workflowId = `${delivered.id}:${delivered.raisedAt}:${event}`;
  await startOnce(() => startChild(alertDelivery, { ...DETACHED_CHILD, workflowId, args: [delivered] }));
}

async function startOnce(start: () => Promise<unknown>): Promise<void> {
  try {
    await start();
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}

export async function raiseAlert(draft: AlertDraft): Promise<void> {
  const raised: Alert = { ...draft, raisedAt: iso(Date.now()), resolvedAt: null };
  await startOnce(() =>
    startChild(alert, {
      ...DETACHED_CHILD,
      workflowId: draft.id,
      args: [raised],
      staticSummary: `Alert: ${draft.kind}`,
      memo: { alert: raised },
      typedSearchAttributes: attributePairs({ automation: draft.automation, repo: draft.repo, status: 'open' }),
    }),
  );
}

export async function resolveAlert(id: string): Promise<void> {
  // It is gone already if someone else resolved it.
  await getExternalWorkflowHandle(id)
    .signal(RESOLVE_ALERT)
    .catch(() => undefined);
}
