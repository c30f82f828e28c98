import type { ComponentChildren, VNode } from 'preact';
import type { Automation } from '../../model/automation';
import type { Outcome } from '../../model/insight';
import { clock, words } from '../format';
import { runPage } from '../router';

const CLOCK = 'M8 4.8V8l2 1.4';

/** Each state has a shape of its own, so that none is told by colour alone. */
const MARKS = {
  succeeded: ['good', 'M5 8.3l2 2 4-4.4'],
  failed: ['bad', 'M5.6 5.6l4.8 4.8m0-4.8l-4.8 4.8'],
  warning: ['warn', 'M8 4.6v4M8 11.2v.1'],
  running: ['busy', 'M6.7 5.6v4.8L10.5 8z'],
  queued: ['warn', CLOCK],
  scheduled: ['quiet', CLOCK],
  pending: ['quiet', ''],
  skipped: ['quiet', 'M5 8h6M8.8 5.6L11.2 8l-2.4 2.4'],
  cancelled: ['quiet', 'M5.2 8h5.6'],
  paused: ['warn', 'M6.5 5.7v4.6m3-4.6v4.6'],
  review: ['busy', 'M8 5v6M5 8h6'],
} as const;

export type State = keyof typeof MARKS;

export function Status({ state, children }: { state: State; children?: ComponentChildren }): VNode {
  const [tone, shape] = MARKS[state];
  return (
    <span class={`status ${tone}`}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <circle cx="8" cy="8" r="7.5" />
        <path d={shape} />
      </svg>
      {children ?? state}
    </span>
  );
}

export const describeOutcome = ({ status, reason, dueAt }: Outcome): string =>
  `${status}${reason ? ` (${words(reason)})` : ''}, ${clock(dueAt)}`;

/** The newest outcomes, newest first. */
export function Strip({ outcomes, slots }: { outcomes: Outcome[]; slots: number }): VNode {
  const shown = outcomes.slice(0, slots);
  const summary =
    shown.length > 0 ? `Newest first: ${shown.map(({ status }) => status).join(', ')}` : 'No outcomes yet';
  return (
    <span class="strip" role="img" aria-label={summary}>
      {shown.map((outcome) => (
        <a class={outcome.status} href={runPage(outcome.id)} title={describeOutcome(outcome)} tabIndex={-1} />
      ))}
      {Array.from({ length: slots - shown.length }, () => (
        <i />
      ))}
    </span>
  );
}

/** Why an automation has no next firing. */
export function Idle({ automation: { retired, enabled, paused } }: { automation: Automation }): VNode {
  if (!enabled) return <Status state="cancelled">{retired ? 'left its recipe' : 'disabled'}</Status>;
  return paused ? <Status state="paused" /> : <Status state="cancelled">done</Status>;
}
