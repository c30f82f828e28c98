import type { VNode } from 'preact';
import type { Health } from '../../model/insight';
import type { RunRecord, StageRecord } from '../../model/record';
import { isOpen } from '../../protocol/run';
import { dollars, elapsedMs, NONE } from '../../text/figures';
import { path, request } from '../api';
import { clock, duration, plainText, words } from '../format';
import { Action } from '../parts/action';
import { Ago, Card, Figure, InTemporal, Loaded, Outside, PageHead, Problems, Prose } from '../parts/basics';
import { Change } from '../parts/change';
import { Log, useLogs } from '../parts/log';
import { costOf } from '../parts/run-table';
import { Status } from '../parts/status';
import { useRemote } from '../remote';
import { automationPage, navigate, runPage } from '../router';

function Stage({ run, stage, log }: { run: string; stage: StageRecord; log?: string }): VNode {
  const { name, agent, status, message, reason, exitCode, answer, usage, costUsd, startedAt, sessionId } = stage;
  const facts = [
    exitCode ? `exit ${exitCode}` : undefined,
    usage && `${usage.inputTokens.toLocaleString('en')} tokens in, ${usage.outputTokens.toLocaleString('en')} out`,
    costUsd && dollars(costUsd),
    startedAt && duration(elapsedMs(stage)),
  ];
  const note = message ?? (reason && words(reason));
  return (
    <li>
      <header>
        <h3>
          {name} <span class="tag">{agent ?? 'shell'}</span>
        </h3>
        <Status state={status} />
        <span class="aside">{facts.filter(Boolean).join(' · ')}</span>
      </header>
      {note && (
        <p class="quiet">
          <Prose text={note} />
        </p>
      )}
      {answer && <blockquote aria-label={`Answer of ${name}`}>{plainText(answer)}</blockquote>}
      {log ? <Log run={run} stage={name} text={log} /> : status === 'running' && <small>No output yet.</small>}
      {sessionId && (
        <small>
          Agent session <code>{sessionId}</code>
        </small>
      )}
    </li>
  );
}

function Stages({ run }: { run: RunRecord }): VNode | null {
  const logs = useLogs(run.id);
  if (run.stages.length === 0) return null;
  return (
    <Card title="Stages" aside={logs.note}>
      <Problems problems={logs.problems} />
      <ol class="stages">
        {run.stages.map((stage) => (
          <Stage key={stage.name} run={run.id} stage={stage} log={logs.stages.get(stage.name)} />
        ))}
      </ol>
    </Card>
  );
}

function Reason({ run: { id, status, reason, message, count = 1, through } }: { run: RunRecord }): VNode {
  const nextStep = useRemote<'why'>(reason ? path`/why/${id}` : undefined).data?.nextStep;
  return (
    <div class={`notice ${status === 'failed' ? 'bad' : ''}`}>
      <p>
        {reason && reason !== 'stage_failed' && <b class="capital">{words(reason)}.</b>} <Prose text={message ?? ''} />
        {count > 1 && through && ` This covers ${count} firings, through ${clock(through)}.`}
        {nextStep && (
          <small>
            Next: <Prose text={nextStep} />
          </small>
        )}
      </p>
    </div>
  );
}

function Details({ run, health }: { run: RunRecord; health?: Health }): VNode {
  const { id, automation, status, trigger, dueAt, latenessMs, commit, rerunOf, publish, diff } = run;
  const rerun = async (): Promise<void> =>
    navigate(runPage((await request<'runs.rerun'>(path`/runs/${id}/rerun`, 'POST')).id));
  const cancel = async (): Promise<string> =>
    `Its status is now: ${(await request<'runs.cancel'>(path`/runs/${id}/cancel`, 'POST')).status}.`;
  return (
    <>
      <PageHead
        title={id}
        above={<a href={automationPage(automation)}>{automation}</a>}
        beside={<Status state={status} />}
      >
        <InTemporal id={id} health={health} />
        {isOpen(run) ? (
          <Action key="cancel" act={cancel} kind="danger" confirm={`Cancel ${id}?`}>
            Cancel
          </Action>
        ) : (
          <Action key="rerun" act={rerun} kind="primary">
            Rerun
          </Action>
        )}
      </PageHead>
      {(run.reason ?? run.message) && <Reason run={run} />}
      {publish && (
        <div class="notice">
          <p>
            <Prose text={publish.message} /> <Outside href={publish.url}>Open the pull request</Outside>
          </p>
        </div>
      )}
      <dl class="card figures">
        <Figure label={trigger === 'schedule' ? 'Due' : 'Asked for'} note={clock(dueAt)}>
          <Ago at={dueAt} />
        </Figure>
        <Figure label="Trigger" note={rerunOf && <a href={runPage(rerunOf)}>See the original</a>}>
          {trigger}
        </Figure>
        <Figure label="Lateness">{duration(latenessMs)}</Figure>
        <Figure label="Duration">{duration(elapsedMs(run))}</Figure>
        <Figure label="Cost">{costOf(run)}</Figure>
        <Figure label="Commit">{commit?.slice(0, 8) ?? NONE}</Figure>
      </dl>
      <Stages run={run} />
      {diff && diff.files > 0 && !isOpen(run) && <Change run={id} diff={diff} />}
    </>
  );
}

export function RunPage({ id, health }: { id: string; health?: Health }): VNode {
  // The whole record, with the agents' answers, can come a moment after the status, so an ended run is read again too.
  const remote = useRemote<'runs.get'>(path`/runs/${id}`, { everyMs: (run) => (run && isOpen(run) ? 1000 : 10_000) });
  return <Loaded remote={remote}>{(run) => <Details run={run} health={health} />}</Loaded>;
}
