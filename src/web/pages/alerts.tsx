import type { VNode } from 'preact';
import type { Alert } from '../../model/fleet';
import { following } from '../format';
import { Ago, Card, Empty, Loaded, PageHead, Prose } from '../parts/basics';
import { Status } from '../parts/status';
import { useRemote } from '../remote';
import { automationPage, runPage } from '../router';

const AlertList = ({ alerts }: { alerts: Alert[] }): VNode => (
  <ul class="attention">
    {alerts.map(({ id, kind, severity, message, automation, repo, run, raisedAt, resolvedAt }) => (
      <li key={id + raisedAt}>
        {resolvedAt ? (
          <Status state="succeeded">resolved</Status>
        ) : (
          <Status state={severity === 'critical' ? 'failed' : 'warning'}>{severity}</Status>
        )}
        <p>
          {automation ? <a href={automationPage(automation)}>{automation}</a> : <b>{repo ?? kind}</b>}{' '}
          <Prose text={automation ? following(automation, message) : message} />
          <small>
            {kind} · raised <Ago at={raisedAt} />
            {resolvedAt && [' · resolved ', <Ago at={resolvedAt} />]}
            {run && [' · ', <a href={runPage(run)}>See the run</a>]}
          </small>
        </p>
      </li>
    ))}
  </ul>
);

export function AlertsPage(): VNode {
  const remote = useRemote<'alerts.list'>('/alerts', { everyMs: 10_000 });
  const open = remote.data?.filter(({ resolvedAt }) => !resolvedAt) ?? [];
  const resolved = remote.data?.filter(({ resolvedAt }) => resolvedAt) ?? [];
  return (
    <>
      <PageHead title="Alerts" />
      <Loaded remote={remote}>
        {() => (
          <Card title="Open" aside="An alert resolves by itself when its cause is gone">
            {open.length > 0 ? (
              <AlertList alerts={open} />
            ) : (
              <Empty title="No open alerts">
                <p>
                  One is raised after three failures in a row, a late or missed firing, a rejected recipe or a rejected
                  credential. Set <code>MATINS_ALERT_WEBHOOK</code> to have them sent to you.
                </p>
              </Empty>
            )}
          </Card>
        )}
      </Loaded>
      {resolved.length > 0 && (
        <Card title="Resolved">
          <AlertList alerts={resolved} />
        </Card>
      )}
    </>
  );
}
