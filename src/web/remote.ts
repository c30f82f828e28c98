import { useEffect, useRef, useState } from 'preact/hooks';
import type { OperationName, OutputOf } from '../client/operations';
import { SECOND } from '../protocol/duration';
import type { Problem } from '../protocol/problems';
import { problemsOf, request } from './api';

const REFRESH = 'matins:refresh';
const RETRY_MS = 5 * SECOND;
const REMEMBERED = 20;

/** The newest answers by address. With them Back draws a page at once, so the browser can restore its scroll. */
const remembered = new Map<string, unknown>();

function remember(url: string, data: unknown): void {
  remembered.delete(url);
  remembered.set(url, data);
  for (const oldest of [...remembered.keys()].slice(0, -REMEMBERED)) remembered.delete(oldest);
}

/** Makes everything on the page read again, as after a change. */
export const refresh = (): void => void dispatchEvent(new Event(REFRESH));
document.addEventListener('visibilitychange', () => document.hidden || refresh());

export interface Remote<T> {
  data?: T;
  problems?: Problem[];
}

interface Reading<T> {
  /** The pause between reads. Without one, it is read until there is an answer. */
  everyMs?: number | ((data: T | undefined) => number);
  /** Waits for typing to stop, and shows the last address's answer meanwhile. */
  settleMs?: number;
}

/**
 * Reads an address and keeps it fresh while the tab is in view.
 * A failed read leaves the last answer in place, unless what it described is gone.
 */
export function useRemote<Name extends OperationName>(
  url: string | undefined,
  reading: Reading<OutputOf<Name>> = {},
): Remote<OutputOf<Name>> {
  const [state, setState] = useState<Remote<OutputOf<Name>> & { url?: string }>({});
  const latest = useRef(reading);
  latest.current = reading;
  // What is read once, as for a form, must not start from an old answer.
  const former = (url && reading.everyMs ? remembered.get(url) : undefined) as OutputOf<Name> | undefined;
  useEffect(() => {
    if (url === undefined) return undefined;
    let timer: number | undefined;
    let turn = 0;
    let data = former;
    const supersede = (): number => {
      clearTimeout(timer);
      return ++turn;
    };
    const read = async (): Promise<void> => {
      const mine = supersede();
      const answer: Remote<OutputOf<Name>> = await request<Name>(url).then(
        (fresh) => ({ data: fresh }),
        (error: unknown) => ({ data, problems: problemsOf(error) }),
      );
      if (mine !== turn) return;
      const code = answer.problems?.[0]?.code;
      data = code === 'not_found' ? undefined : answer.data;
      remember(url, data);
      setState({ ...answer, data, url });
      const { everyMs = code === 'unavailable' ? RETRY_MS : undefined } = latest.current;
      const pause = typeof everyMs === 'function' ? everyMs(data) : everyMs;
      if (pause && !document.hidden) timer = window.setTimeout(start, pause);
    };
    const start = (): void => void read();
    timer = window.setTimeout(start, reading.settleMs ?? 0);
    addEventListener(REFRESH, start);
    return () => {
      supersede();
      removeEventListener(REFRESH, start);
    };
  }, [url]);
  if (state.url === url) return state;
  const isSettling = url !== undefined && reading.settleMs !== undefined && state.url !== undefined;
  return isSettling ? state : { data: former };
}
