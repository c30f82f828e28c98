import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Problem } from '../../protocol/problems';
import { path, problemsOf, request, withQuery } from '../api';
import { plainText } from '../format';
import { refresh } from '../remote';

/** The most that the page keeps of one stage's log. */
const KEPT = 100_000;

export interface Logs {
  stages: Map<string, string>;
  note?: string;
  problems?: Problem[];
}

/** Follows a run's logs from near their ends, until the run is over. */
export function useLogs(id: string): Logs {
  const [logs, setLogs] = useState<Logs>({ stages: new Map() });
  useEffect(() => {
    const stages = new Map<string, string>();
    let timer: number | undefined;
    let left = false;
    async function read(cursor?: string, following = false): Promise<void> {
      const again = (ms: number, next = cursor): void => {
        if (!left) timer = window.setTimeout(() => void read(next, true), ms);
      };
      try {
        const page = await request<'runs.logs'>(withQuery(path`/runs/${id}/logs`, { cursor, tailBytes: KEPT }));
        for (const { stage, text } of page.chunks) stages.set(stage, ((stages.get(stage) ?? '') + text).slice(-KEPT));
        setLogs({ stages, note: page.note });
        if (!page.done) again(page.more ? 0 : document.hidden ? 5000 : 700, page.cursor);
        else if (following) refresh();
      } catch (error) {
        setLogs({ stages, problems: problemsOf(error) });
        again(3000);
      }
    }
    void read();
    return () => {
      left = true;
      clearTimeout(timer);
    };
  }, [id]);
  return logs;
}

/** Stays at the end as the log grows, unless the reader has scrolled away from it. */
export function Log({ run, stage, text }: { run: string; stage: string; text: string }): VNode {
  const box = useRef<HTMLPreElement>(null);
  const atEnd = useRef(true);
  // Escapes are stripped from the whole, since one may be split between two reads.
  const plain = useMemo(() => plainText(text), [text]);
  const isCut = useMemo(() => new Blob([text]).size > KEPT * 0.9, [text]);
  useLayoutEffect(() => {
    if (atEnd.current) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [plain]);
  return (
    <>
      {isCut && (
        <small>
          Only the end of a long log is shown. <code>matins logs {run}</code> has the rest.
        </small>
      )}
      <pre
        class="log"
        ref={box}
        role="log"
        aria-live="off"
        aria-label={`Log of ${stage}`}
        tabIndex={0}
        onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) =>
          (atEnd.current = scrollHeight - scrollTop - clientHeight < 24)
        }
      >
        {plain}
      </pre>
    </>
  );
}
