import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { RunRecord } from '../../model/record';
import { plural } from '../../text/wording';
import { path } from '../api';
import { useRemote } from '../remote';
import { Card, Loaded } from './basics';

const MAX_LINES = 2000;
const KINDS: Record<string, string> = { '+': 'added', '-': 'removed', '@': 'hunk' };

function Patch({ patch, run }: { patch: string; run: string }): VNode {
  const lines = patch.trimEnd().split('\n', MAX_LINES + 1);
  let inHeader = false;
  return (
    <pre class="patch" tabIndex={0}>
      {lines.slice(0, MAX_LINES).map((line) => {
        const isFile = line.startsWith('diff --git ');
        inHeader = isFile || (inHeader && !line.startsWith('@@'));
        return (
          <span class={isFile ? 'file' : inHeader ? 'hunk' : KINDS[line.charAt(0)]}>
            {line.slice(0, 1000)}
            {line.length > 1000 && '…'}
            {'\n'}
          </span>
        );
      })}
      {lines.length > MAX_LINES && <span class="file">The rest is in: matins diff {run}</span>}
    </pre>
  );
}

export function Change({ run, diff }: { run: string; diff: NonNullable<RunRecord['diff']> }): VNode {
  const [wanted, setWanted] = useState(diff.insertions + diff.deletions <= MAX_LINES);
  const remote = useRemote<'runs.diff'>(wanted ? path`/runs/${run}/diff` : undefined);
  return (
    <Card title="Change" aside={`${plural(diff.files, 'file')}, +${diff.insertions} −${diff.deletions}`}>
      {wanted ? (
        <Loaded remote={remote}>{({ patch }) => <Patch patch={patch} run={run} />}</Loaded>
      ) : (
        <p class="calm">
          <button onClick={() => setWanted(true)}>Show the start of this large change</button>
        </p>
      )}
    </Card>
  );
}
