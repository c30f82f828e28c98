import { useEffect, useRef, useState } from 'preact/hooks';
import type { OperationName, OutputOf } from '../client/operations';
import { MatinsError, type Problem, refusal } from '../protocol/problems';

type Query = Record<string, string | number | boolean | undefined>;

/** A path with each value as one segment, and then a query. */
export const path = (parts: TemplateStringsArray, ...values: string[]): string =>
  String.raw(parts, ...values.map(encodeURIComponent));

export function withQuery(base: string, query: Query): string {
  const given = Object.entries(query).flatMap(([name, value]) =>
    value === undefined || value === '' ? [] : [[name, String(value)]],
  );
  return given.length > 0 ? `${base}?${new URLSearchParams(given)}` : base;
}

export async function request<Name extends OperationName>(
  url: string,
  method = 'GET',
  body?: object,
): Promise<OutputOf<Name>> {
  const sending = body && { body: JSON.stringify(body), headers: { 'Content-Type': 'application/json' } };
  const response = await fetch(`/api/v1${url}`, { method, ...sending }).catch(() => {
    throw refusal(
      'unavailable',
      'Matins does not answer, so what is shown may be old. Check that `matins up` or `matins serve` is running.',
    );
  });
  if (response.status === 401) throw refusal('unauthorized', 'You are signed out. Reload the page to sign in.');
  const answer: unknown = await response.json().catch(() => {
    throw refusal('unavailable', `The server answered ${response.status}, and not with JSON.`);
  });
  if (!response.ok) throw new MatinsError((answer as { errors: Problem[] }).errors);
  return answer as OutputOf<Name>;
}

export const problemsOf = (error: unknown): Problem[] =>
  error instanceof MatinsError ? error.errors : [{ code: 'unavailable', message: String(error) }];

const REFRESH = 'matins:refresh';

/** Makes everything on the page read again, as after a change. */
export const refresh = (): void => void dispatchEvent(new Event(REFRESH));
document.addEventListener('visibilitychange', () => document.hidden || refresh());

export interface Remote<T> {
  data?: T;
  problems?: Problem[];
}

interface Reading<T> {
  /** The pause between reads. Without one, it is read once. */
  everyMs?: number | ((data: T | undefined) => number);
  /** Waits for typing to stop, and shows the last address's answer meanwhile. */
  settleMs?: number;
}

/** Reads an address and keeps it fresh while the tab is in view. A failed read leaves the last answer in place. */
export function useRemote<Name extends OperationName>(
  url: string | undefined,
  reading: Reading<OutputOf<Name>> = {},
): Remote<OutputOf<Name>> {
  const [state, setState] = useState<Remote<OutputOf<Name>> & { url?: string }>({});
  const latest = useRef(reading);
  latest.current = reading;
  useEffect(() => {
    if (url === undefined) return undefined;
    let timer: number | undefined;
    let turn = 0;
    let data: OutputOf<Name> | undefined;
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
      data = answer.data;
      setState({ ...answer, url });
      const { everyMs } = latest.current;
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
  return state.url === url || (url !== undefined && reading.settleMs !== undefined) ? state : {};
}
