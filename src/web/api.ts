import type { OperationName, OutputOf } from '../client/operations';
import { SECOND } from '../protocol/duration';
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

/** Longer than the server waits for a busy worker. A dead tunnel or a frozen host gives no error of its own. */
const READ_TIMEOUT_MS = 45 * SECOND;

export async function request<Name extends OperationName>(
  url: string,
  method = 'GET',
  body?: object,
): Promise<OutputOf<Name>> {
  const sending = body && { body: JSON.stringify(body), headers: { 'Content-Type': 'application/json' } };
  const signal = method === 'GET' ? AbortSignal.timeout(READ_TIMEOUT_MS) : undefined;
  const response = await fetch(`/api/v1${url}`, { method, signal, ...sending }).catch(() => {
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
