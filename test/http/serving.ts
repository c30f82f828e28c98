import { readFileSync } from 'node:fs';
import { startHttp } from '../../src/http/server';
import type { Stack } from '../support/stack';

export type Serving = Awaited<ReturnType<typeof serve>>;

/** The real HTTP server over a stack, on a free loopback port. */
export async function serve(stack: Stack) {
  const http = await startHttp({ matins: stack.matins, host: '127.0.0.1', port: 0 });
  const token = readFileSync(stack.home.path('token'), 'utf8').trim();
  return { ...http, token, bearer: { authorization: `Bearer ${token}` } };
}
