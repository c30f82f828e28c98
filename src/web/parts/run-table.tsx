import type { VNode } from 'preact';
import type { RunRecord } from '../../model/record';
import { dollars, elapsedMs, NONE } from '../../text/figures';
import { plural } from '../../text/wording';
import { clock, duration, words } from '../format';
import { runPage } from '../router';
import { Ago, Prose } from './basics';
import { Status } from './status';

export function costOf({ costUsd, startedAt, finishedAt }: RunRecord): string {
  if (costUsd === null && startedAt && finishedAt) return 'unknown';
  return costUsd ? dollars(costUsd) : NONE;
}

function Row({ run, named }: { run: RunRecord; named: boolean }): VNode {
  const { id, automation, status, reason, dueAt, trigger, count = 1, latenessMs } = run;
  const note = run.message ?? run.publish?.message;
  return (
    <tr>
      <th scope="row">
        <a href={runPage(id)}>{named ? automation : clock(dueAt)}</a>
        <small>
          {named && `${clock(dueAt)} · `}
          <Ago at={dueAt} />
        </small>
      </th>
      <td class="wide">
        <Status state={status} /> {reason && reason !== 'stage_failed' && <span class="quiet">· {words(reason)}</span>}
        {count > 1 && <span class="quiet"> · {plural(count, 'firing')}</span>}
        {note && (
          <small class="clipped" title={note}>
            <Prose text={note} />
          </small>
        )}
      </td>
      <td data-label="Trigger">{trigger}</td>
      <td data-label="Lateness" class="number">
        {duration(latenessMs)}
      </td>
      <td data-label="Duration" class="number">
        {duration(elapsedMs(run))}
      </td>
      <td data-label="Cost" class="number">
        {costOf(run)}
      </td>
    </tr>
  );
}

export const RunTable = ({ runs, named = false }: { runs: RunRecord[]; named?: boolean }): VNode => (
  <table class="runs">
    <thead>
      <tr>
        <th>Run</th>
        <th>Outcome</th>
        <th>Trigger</th>
        <th class="number">Lateness</th>
        <th class="number">Duration</th>
        <th class="number">Cost</th>
      </tr>
    </thead>
    <tbody>
      {runs.map((run) => (
        <Row key={run.id} run={run} named={named} />
      ))}
    </tbody>
  </table>
);
