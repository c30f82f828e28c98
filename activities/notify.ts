import { createHash } from 'node:crypto';
import { slackMessage } from '../src/insight/alert-text';
import type { Alert } from '../src/model/fleet';
import { SECOND } from '../src/protocol/duration';
import type { Site } from './site';

/** `deliveryId` is the same on every retry, so the receiver can drop a repeat. */
export async function deliverAlert({ settings, log }: Site, alert: Alert, deliveryId: string): Promise<void> {
  const event = alert.resolvedAt ? 'resolved' : 'raised';
  log[alert.resolvedAt ? 'info' : 'warn']({ alert: alert.id }, `Alert ${event}: ${alert.message}`);
  const { alertWebhook, alertFormat } = settings;
  if (!alertWebhook) return;

  const key = createHash('sha256').update(deliveryId).digest('hex').slice(0, 32);
  const forSlack =
    (alertFormat ?? (new URL(alertWebhook).hostname === 'hooks.slack.com' ? 'slack' : 'json')) === 'slack';
  // The address is a secret, and an error goes into the workflow's history, so no error may repeat it.
  const response = await fetch(alertWebhook, {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'idempotency-key': key },
    body: JSON.stringify(forSlack ? slackMessage(alert) : { event, key, alert }),
    redirect: 'error',
    signal: AbortSignal.timeout(20 * SECOND),
  }).catch(() => undefined);
  await response?.body?.cancel();
  if (!response?.ok)
    throw new Error(`The alert webhook ${response ? `answered ${response.status}` : 'could not be reached'}.`);
}
