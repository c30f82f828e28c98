import type { Alert } from '../model/fleet';
import type { RunRecord } from '../model/record';
import { formatDuration } from '../protocol/duration';

export type AlertDraft = Omit<Alert, 'raisedAt' | 'resolvedAt'>;

const REDS_TO_ALERT = 3;

export function streakAfter(streak: number, { status }: RunRecord): number {
  if (status === 'succeeded') return 0;
  return status === 'failed' ? streak + 1 : streak;
}

/** What an ended run shows to be wrong, and which kinds of trouble it shows to be over. */
export function alertsFrom(
  record: RunRecord,
  streak: number,
  graceMs: number,
): { raise: AlertDraft[]; resolve: Alert['kind'][] } {
  const { id: run, automation, latenessMs } = record;
  const raise: AlertDraft[] = [];
  const resolve: Alert['kind'][] = [];
  const add = (kind: Alert['kind'], severity: Alert['severity'], message: string, subject = run): void => {
    raise.push({ id: `alert:${kind}:${subject}`, kind, severity, message, automation, run });
  };

  if (record.status === 'succeeded') resolve.push('failing');
  if (record.status === 'failed' && streak >= REDS_TO_ALERT) {
    add('failing', 'critical', `${automation} has failed ${streak} times in a row. ${record.message}`);
  }

  if (record.reason === 'missed') {
    const firings = (record.count ?? 1) > 1 ? `${record.count} firings from` : 'its firing at';
    add('missed', 'warning', `${automation} missed ${firings} ${record.dueAt}. ${record.message}`);
  }
  if (latenessMs !== null && latenessMs > graceMs / 2) {
    const lateness = `${formatDuration(latenessMs)} late, past half its grace of ${formatDuration(graceMs)}`;
    add('late', 'warning', `${automation} started ${lateness}.`);
  } else if (latenessMs !== null) {
    resolve.push('late');
    // The run that catches up after an outage must not wipe away the news of what was missed.
    if (latenessMs < 30_000) resolve.push('missed');
  }

  const rejected = record.stages.find((stage) => stage.reason === 'agent_auth');
  if (rejected) {
    const credential = rejected.credential ?? `${rejected.agent}:none`;
    const cause = rejected.credential ? `The credential ${credential} does not work. ` : '';
    add('credential', 'critical', `${cause}${rejected.message}`, credential);
  } else if (record.stages.some((stage) => stage.agent && stage.status === 'succeeded')) {
    resolve.push('credential');
  }
  return { raise, resolve };
}
