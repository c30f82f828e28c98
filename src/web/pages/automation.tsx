import type { VNode } from 'preact';
import type { Automation } from '../../model/automation';
import type { Health, Scores } from '../../model/insight';
import type { Stage } from '../../protocol/definition';
import { dollars, NONE, successRate } from '../../text/figures';
import { plural } from '../../text/wording';
import { path, request, withQuery } from '../api';
import { clock, duration, following, plainText, spend, wallClock, words } from '../format';
import { Action } from '../parts/action';
import { Ago, Card, Empty, Figure, InTemporal, Loaded, PageHead, Prose } from '../parts/basics';
import { PauseButton, trigger } from '../parts/controls';
import { Plot } from '../parts/plot';
import { RunTable } from '../parts/run-table';
import { Idle, Strip } from '../parts/status';
import { useRemote } from '../remote';
import { editPage, navigate, runPage } from '../router';

function Figures({ automation, scores }: { automation: Automation; scores: Scores }): VNode {
  const { nextRun } = automation;
  const { latenessMs, durationMs, pullRequests } = scores;
  const skips = Object.entries(scores.skips);
  return (
    <dl class="card figures">
      <Figure label="Next firing" note={nextRun && clock(nextRun)}>
        {nextRun ? <Ago at={nextRun} /> : <Idle automation={automation} />}
      </Figure>
      <Figure label="Median lateness" note={latenessMs && `worst ${duration(latenessMs.worst)}`}>
        {duration(latenessMs?.median)}
      </Figure>
      <Figure
        label="Success, 30 days"
        note={
          scores.successRate !== null && `${scores.succeeded} of ${plural(scores.succeeded + scores.failed, 'run')}`
        }
      >
        {successRate(scores.successRate)}
      </Figure>
      <Figure
        label="Median duration"
        note={durationMs && `p95 ${duration(durationMs.p95)} of ${duration(scores.timeoutMs)}`}
      >
        {duration(durationMs?.median)}
      </Figure>
      <Figure label="Skipped" note={skips.map(([reason, count]) => `${count} ${words(reason)}`).join(', ')}>
        {skips.reduce((sum, [, count]) => sum + count, 0)}
      </Figure>
      <Figure
        label="Cost"
        note={
          pullRequests.opened > 0 && `${plural(pullRequests.opened, 'pull request')}, ${pullRequests.merged} merged`
        }
      >
        {spend(scores)}
      </Figure>
    </dl>
  );
}

const listed = (value: unknown): string =>
  Array.isArray(value) ? value.join(', ') : typeof value === 'string' ? value : JSON.stringify(value);

function StageDefinition({ stage: { name, cmd, prompt, agent, ...options } }: { stage: Stage }): VNode {
  const facts = Object.entries(options).map(([option, value]) => `${option}: ${listed(value)}`);
  return (
    <li>
      <h3>
        {name} <span class="tag">{agent ?? 'shell'}</span>
      </h3>
      {facts.length > 0 && <small>{facts.join(' · ')}</small>}
      {(cmd ?? prompt) && <pre>{cmd ?? prompt}</pre>}
    </li>
  );
}

function Definition({ automation }: { automation: Automation }): VNode {
  const { cron, at, timezone, repo, owner, limits, budget, publish, externalId, tenant, stages } = automation;
  const caps = [
    budget?.runUsd && `${dollars(budget.runUsd)} a run`,
    budget?.monthUsd && `${dollars(budget.monthUsd)} a month`,
  ];
  const facts = {
    Schedule: `${at ? wallClock(at, timezone) : cron} (${timezone})`,
    Repo: repo ?? NONE,
    'Defined by': { api: 'the dashboard, API or SDK', file: owner.source, repo: `the recipe of ${owner.source}` }[
      owner.kind
    ],
    Grace: duration(limits.graceMs),
    Timeout: duration(limits.timeoutMs),
    Offset: limits.offsetMs > 0 && duration(limits.offsetMs),
    Budget: caps.filter(Boolean).join(', '),
    Publishes: publish && `a ${publish.draft ? 'draft ' : ''}pull request`,
    'External id': externalId,
    Tenant: tenant,
  };
  return (
    <div class="pair">
      <Card title="Stages">
        <ol class="stages">
          {stages.map((stage) => (
            <StageDefinition stage={stage} />
          ))}
        </ol>
      </Card>
      <Card title="Settings">
        <dl class="facts">
          {Object.entries(facts).map(([name, value]) => value && [<dt>{name}</dt>, <dd>{value}</dd>])}
        </dl>
      </Card>
    </div>
  );
}

/** Why it is not firing, or else why its last run failed. */
function Trouble({ automation: { id, nextRun, lastRun, failureStreak } }: { automation: Automation }): VNode | null {
  const failed = nextRun && failureStreak > 0 && lastRun?.status === 'failed' ? lastRun.id : undefined;
  const subject = nextRun ? failed : id;
  const why = useRemote<'why'>(subject && path`/why/${subject}`, { everyMs: 15_000 }).data;
  if (!why) return null;
  return (
    <div class={`notice ${failed ? 'bad' : 'warn'}`}>
      <p>
        {failed ? <a href={runPage(failed)}>Its last run</a> : 'It'}{' '}
        <Prose text={following(why.subject, why.summary)} />
        {failureStreak > 1 && ` That makes ${failureStreak} failures in a row.`}
        {!failed && why.nextStep && (
          <small>
            Next: <Prose text={why.nextStep} />
          </small>
        )}
      </p>
      {why.lastLines && <pre tabIndex={0}>{plainText(why.lastLines)}</pre>}
    </div>
  );
}

function Details({ automation, health }: { automation: Automation; health?: Health }): VNode {
  const { id, description, timezone, owner, retired } = automation;
  const scores = useRemote<'scores.list'>(withQuery('/scores', { automation: id, recent: 100 }), { everyMs: 10_000 });
  const runs = useRemote<'runs.list'>(withQuery('/runs', { automation: id, limit: 10 }), { everyMs: 5000 });
  async function remove(): Promise<string> {
    await request(path`/automations/${id}`, 'DELETE');
    navigate('/');
    return `${id} is deleted.`;
  }
  return (
    <>
      <PageHead
        title={id}
        above={<a href="/">Schedules</a>}
        beside={<p class="quiet">{`${description} · ${timezone}`}</p>}
      >
        <InTemporal id={id} health={health} />
        {(owner.kind !== 'repo' || retired) && (
          <Action act={remove} kind="danger" confirm={`Delete ${id}? Its records stay.`}>
            Delete
          </Action>
        )}
        <a class="button" href={editPage(id)}>
          Edit
        </a>
        <PauseButton automation={automation} />
        <Action kind="primary" act={async () => navigate(runPage(await trigger(id)))}>
          Run now
        </Action>
      </PageHead>
      <Trouble automation={automation} />
      <Loaded remote={scores}>
        {([own]) =>
          own && (
            <>
              <Figures automation={automation} scores={own} />
              <div class="pair">
                <Plot
                  title="Lateness"
                  outcomes={own.recent}
                  value="latenessMs"
                  limit={{ name: 'grace', ms: own.graceMs }}
                  empty="No scheduled run yet. Manual runs and reruns are never late."
                />
                <Plot
                  title="Duration"
                  outcomes={own.recent}
                  value="durationMs"
                  limit={{ name: 'timeout', ms: own.timeoutMs }}
                  empty="No run has ended yet."
                />
              </div>
            </>
          )
        }
      </Loaded>
      <Card
        title="Runs"
        aside={[
          <Strip outcomes={scores.data?.[0]?.recent ?? []} slots={20} />,
          <a href={withQuery('/runs', { automation: id })}>All runs</a>,
        ]}
      >
        <Loaded remote={runs}>
          {({ items }) =>
            items.length > 0 ? (
              <RunTable runs={items} />
            ) : (
              <Empty title="No runs yet">
                <p>Run it now to see that it works before its first firing.</p>
              </Empty>
            )
          }
        </Loaded>
      </Card>
      <Definition automation={automation} />
    </>
  );
}

const Gone = ({ id }: { id: string }): VNode => (
  <>
    <PageHead title={id} above={<a href="/">Schedules</a>} />
    <div class="card">
      <Empty title="There is no such automation">
        <p>
          If it was deleted, <a href={withQuery('/runs', { automation: id })}>its runs</a> are still kept.
        </p>
      </Empty>
    </div>
  </>
);

export function AutomationPage({ id, health }: { id: string; health?: Health }): VNode {
  const remote = useRemote<'automations.get'>(path`/automations/${id}`, { everyMs: 5000 });
  if (remote.problems?.[0]?.code === 'not_found') return <Gone id={id} />;
  return <Loaded remote={remote}>{(automation) => <Details automation={automation} health={health} />}</Loaded>;
}
