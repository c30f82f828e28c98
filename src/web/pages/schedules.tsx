import type { VNode } from 'preact';
import type { Automation } from '../../model/automation';
import type { Health, Scores } from '../../model/insight';
import { NONE, successRate } from '../../text/figures';
import { withQuery } from '../api';
import { duration, spend, words } from '../format';
import { Action } from '../parts/action';
import { Ago, Empty, Loaded, PageHead, Problems, When } from '../parts/basics';
import { PauseButton, trigger } from '../parts/controls';
import { Morning } from '../parts/morning';
import { Idle, Status, Strip } from '../parts/status';
import { useRemote } from '../remote';
import { automationPage, navigate, runPage } from '../router';

const ROWS = 25;
const OUTCOMES = 14;

const VIEWS: Record<string, (automation: Automation) => boolean> = {
  all: () => true,
  failing: ({ failureStreak }) => failureStreak > 0,
  paused: ({ paused }) => paused,
};

function LastRun({ lastRun, failureStreak }: Automation): VNode {
  if (!lastRun) return <>{NONE}</>;
  return (
    <a class="plain" href={runPage(lastRun.id)} title={words(lastRun.reason ?? '')}>
      <Status state={lastRun.status}>
        {failureStreak > 1 && lastRun.status === 'failed' ? `failed ×${failureStreak}` : undefined}
      </Status>
      <small>
        <Ago at={lastRun.finishedAt ?? lastRun.dueAt} />
      </small>
    </a>
  );
}

function Row({ automation, scores, going }: { automation: Automation; scores?: Scores; going?: string }): VNode {
  const { id, scope, name, description, timezone, nextRun } = automation;
  const run = async (): Promise<VNode> => (
    <>
      {id} has started. <a href={runPage(await trigger(id))}>Follow the run</a>
    </>
  );
  return (
    <tr>
      <th scope="row">
        <a href={automationPage(id)}>
          <span class="scope">{scope}/</span>
          {name}
        </a>
        <small>
          {description} · {timezone}
        </small>
      </th>
      <td data-label="Next firing">{nextRun ? <When at={nextRun} /> : <Idle automation={automation} />}</td>
      <td data-label="Last run">
        {going ? (
          <a class="plain" href={runPage(going)}>
            <Status state="running" />
          </a>
        ) : (
          <LastRun {...automation} />
        )}
      </td>
      <td data-label="Recent">
        <Strip outcomes={scores?.recent ?? []} slots={OUTCOMES} />
      </td>
      <td data-label="Lateness" class="number">
        {scores && duration(scores.latenessMs?.median)}
        {scores?.latenessMs && <small>worst {duration(scores.latenessMs.worst)}</small>}
      </td>
      <td data-label="Success" class={`number ${scores?.successRate === null ? 'quiet' : ''}`}>
        {scores && successRate(scores.successRate)}
      </td>
      <td data-label="Cost" class="number">
        {scores && spend(scores)}
      </td>
      <td class="buttons">
        <PauseButton automation={automation} />
        <Action act={run} label={`Run ${id}`}>
          Run
        </Action>
      </td>
    </tr>
  );
}

function Table({ automations, query }: { automations: Automation[]; query: URLSearchParams }): VNode {
  const { q = '', view = 'all', page: asked } = Object.fromEntries(query);
  const show = (change: object): void =>
    navigate(withQuery('/', { q, view: view === 'all' ? undefined : view, ...change }), { replace: true });
  const terms = q.toLowerCase().split(/\s+/);
  const matching = automations
    .filter(({ id, externalId = '', tenant = '' }) =>
      terms.every((term) => `${id} ${externalId} ${tenant}`.toLowerCase().includes(term)),
    )
    .filter(VIEWS[view] ?? Boolean);
  const pages = Math.ceil(matching.length / ROWS);
  const page = Math.max(Math.min(Math.floor(Number(asked)) || 1, pages), 1);
  const rows = matching.slice((page - 1) * ROWS, page * ROWS);

  const ids = rows.map(({ id }) => id).join(',');
  const scores = useRemote<'scores.list'>(ids ? withQuery('/scores', { ids, recent: OUTCOMES }) : undefined, {
    everyMs: 15_000,
    settleMs: q ? 150 : 0,
  });
  const running = useRemote<'runs.list'>('/runs?status=running&limit=200', { everyMs: 5000 }).data?.items;
  return (
    <section class="card" aria-label="Automations">
      <header>
        <input
          type="search"
          placeholder="Filter (press /)"
          aria-label="Filter automations"
          value={q}
          onInput={(event) => show({ q: event.currentTarget.value })}
        />
        <div class="choices" role="group" aria-label="Show">
          {Object.entries(VIEWS).map(([name, includes]) => (
            <button aria-pressed={name === view} onClick={() => show({ view: name })}>
              {name} <span class="quiet">{automations.filter(includes).length}</span>
            </button>
          ))}
        </div>
        <div class="aside">Scores cover 30 days</div>
      </header>
      <Problems problems={scores.problems} />
      {rows.length === 0 ? (
        <Empty title="No automation matches">
          <a href="/">Show them all</a>
        </Empty>
      ) : (
        <table>
          <thead>
            <tr>
              <th>Automation</th>
              <th>Next firing</th>
              <th>Last run</th>
              <th>Recent, newest first</th>
              <th class="number">Lateness</th>
              <th class="number">Success</th>
              <th class="number">Cost</th>
              <th aria-label="Actions" />
            </tr>
          </thead>
          <tbody>
            {rows.map((automation) => (
              <Row
                key={automation.id}
                automation={automation}
                scores={scores.data?.find((one) => one.automation === automation.id)}
                going={running?.find((run) => run.automation === automation.id)?.id}
              />
            ))}
          </tbody>
        </table>
      )}
      {pages > 1 && (
        <footer>
          Page {page} of {pages}
          <button disabled={page === 1} onClick={() => show({ page: page - 1 })}>
            Previous
          </button>
          <button disabled={page === pages} onClick={() => show({ page: page + 1 })}>
            Next
          </button>
        </footer>
      )}
    </section>
  );
}

const Welcome = (): VNode => (
  <div class="card">
    <Empty title="Nothing is scheduled yet">
      <p>
        An automation is a schedule and some stages: shell commands, or coding agents with a prompt. Create one here, or
        keep it in a recipe.
      </p>
      <pre>{'matins init\nmatins apply matins.yaml'}</pre>
      <a class="button primary" href="/new">
        Create the first one
      </a>
    </Empty>
  </div>
);

export function SchedulesPage({ query, health }: { query: URLSearchParams; health?: Health }): VNode {
  const list = useRemote<'automations.list'>('/automations?limit=100000', {
    everyMs: (page) => Math.max(5000, 10 * (page?.items.length ?? 0)),
  });
  return (
    <>
      <PageHead title="Schedules">
        <a class="button primary" href="/new">
          New automation
        </a>
      </PageHead>
      <Loaded remote={list}>
        {({ items }) => (
          <>
            {(items.length > 0 || Boolean(health?.openAlerts)) && <Morning health={health} />}
            {items.length > 0 ? <Table automations={items} query={query} /> : <Welcome />}
          </>
        )}
      </Loaded>
    </>
  );
}
