import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Digest, Health } from '../../model/insight';
import { automationOf } from '../../protocol/names';
import { plural } from '../../text/wording';
import { following, spend } from '../format';
import { useRemote } from '../remote';
import { automationPage, runPage } from '../router';
import { Card, Figure, Loaded, Outside, Prose } from './basics';
import { type State, Status } from './status';

type Item = Digest['attention'][number];

const KINDS: Record<Item['kind'], [State, string]> = {
  scheduler: ['failed', 'Scheduler'],
  alert: ['warning', 'Alert'],
  failed: ['failed', 'Failed'],
  not_run: ['skipped', 'Not run'],
  hold: ['paused', 'Hold'],
  pull_request: ['review', 'Review'],
};
const AT_FIRST = 5;

function Subject({ item: { kind, subject } }: { item: Item }): VNode {
  if (kind === 'hold' || kind === 'scheduler') return <b>{subject}</b>;
  if (kind !== 'alert') return <a href={runPage(subject)}>{automationOf(subject)}</a>;
  return <a href={/^[^:]+\/[^:]+$/.test(subject) ? automationPage(subject) : '/alerts'}>{subject.split(':')[0]}</a>;
}

function Attention({ items, allWell }: { items: Item[]; allWell: boolean }): VNode {
  const [all, setAll] = useState(false);
  if (items.length === 0) {
    return (
      <p class="calm">
        {allWell ? <Status state="succeeded">Nothing needs you.</Status> : 'Only what is said at the top of the page.'}
      </p>
    );
  }
  return (
    <ul class="attention">
      {items.slice(0, all ? undefined : AT_FIRST).map((item) => (
        <li>
          <Status state={item.critical ? 'failed' : KINDS[item.kind][0]}>{KINDS[item.kind][1]}</Status>
          <p>
            <Subject item={item} /> <Prose text={following(item.subject, item.message)} />{' '}
            <Outside href={item.url}>Open</Outside>
          </p>
        </li>
      ))}
      {items.length > AT_FIRST && (
        <li class="more">
          <button class="plain" onClick={() => setAll(!all)}>
            {all ? 'Show fewer' : `Show ${items.length - AT_FIRST} more`}
          </button>
        </li>
      )}
    </ul>
  );
}

/** What needs a person and how the last day went. The scheduler's problems and the holds are on top of every page. */
export function Morning({ health }: { health?: Health }): VNode {
  const digest = useRemote<'digest'>('/digest', { everyMs: 20_000 });
  const items = digest.data?.attention.filter(({ kind }) => kind !== 'scheduler' && kind !== 'hold') ?? [];
  const day = digest.data;
  const now =
    health && `${health.running} running · ${health.queued} queued · ${plural(health.workers.length, 'worker')}`;
  return (
    <div class="morning">
      <Card title="Needs you" aside={items.length > 0 && plural(items.length, 'item')}>
        <Loaded remote={digest}>{() => <Attention items={items} allWell={day?.attention.length === 0} />}</Loaded>
      </Card>
      <Card title="Last 24 hours" aside={now}>
        {day && (
          <dl class="figures">
            {(['succeeded', 'failed', 'skipped'] as const).map((status) => (
              <Figure label={status}>
                <a href={`/runs?status=${status}`} class={status === 'failed' && day.totals.failed > 0 ? 'bad' : ''}>
                  {day.totals[status].toLocaleString('en')}
                </a>
              </Figure>
            ))}
            <Figure label="Cost">{spend(day)}</Figure>
          </dl>
        )}
      </Card>
    </div>
  );
}
