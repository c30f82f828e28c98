import type { VNode } from 'preact';
import type { RunStatus, Trigger } from '../../model/record';
import { withQuery } from '../api';
import { Empty, Loaded, PageHead } from '../parts/basics';
import { RunTable } from '../parts/run-table';
import { useRemote } from '../remote';
import { navigate } from '../router';

const CHOICES = {
  status: ['running', 'queued', 'scheduled', 'succeeded', 'failed', 'skipped', 'cancelled'] satisfies RunStatus[],
  trigger: ['schedule', 'manual', 'rerun'] satisfies Trigger[],
};

export function RunsPage({ query }: { query: URLSearchParams }): VNode {
  const { automation, status, trigger, cursor } = Object.fromEntries(query);
  const filter = { automation, status, trigger };
  const page = useRemote<'runs.list'>(withQuery('/runs', { ...filter, cursor }), { everyMs: 5000 });
  const change = (name: string, value: string): void =>
    navigate(withQuery('/runs', { ...filter, [name]: value.trim() }), { replace: true });
  const older = page.data?.nextCursor;
  return (
    <>
      <PageHead title="Runs" />
      <section class="card">
        <header>
          <input
            key={automation}
            type="search"
            placeholder="Automation, then Enter"
            aria-label="Automation"
            defaultValue={automation}
            onChange={(event) => change('automation', event.currentTarget.value)}
          />
          {Object.entries(CHOICES).map(([name, values]) => (
            <select
              aria-label={name}
              value={query.get(name) ?? ''}
              onChange={(event) => change(name, event.currentTarget.value)}
            >
              <option value="">Any {name}</option>
              {values.map((value) => (
                <option>{value}</option>
              ))}
            </select>
          ))}
        </header>
        <Loaded remote={page}>
          {({ items }) => {
            if (items.length > 0) return <RunTable runs={items} named />;
            return query.size > 0 ? (
              <Empty title="No run matches">
                <a href="/runs">Show all runs</a>
              </Empty>
            ) : (
              <Empty title="Nothing has run yet">
                <p>
                  Every firing will be here, as a run or as a skip with its reason. You can start one now from{' '}
                  <a href="/">Schedules</a>.
                </p>
              </Empty>
            );
          }}
        </Loaded>
        {(cursor || older) && (
          <footer>
            {cursor && (
              <a class="button" href={withQuery('/runs', filter)}>
                Newest
              </a>
            )}
            {older && (
              <a class="button" href={withQuery('/runs', { ...filter, cursor: older })}>
                Older
              </a>
            )}
          </footer>
        )}
      </section>
    </>
  );
}
