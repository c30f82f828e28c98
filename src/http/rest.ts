import { text as readText } from 'node:stream/consumers';
import { type Context, Hono } from 'hono';
import type { Matins } from '../client/matins';
import { perform } from '../client/operations';
import { refusal } from '../protocol/problems';
import { bodyOf } from './body';
import { type Endpoint, type JsonSchema, listEndpoints, PATH_FIELD } from './endpoints';
import { describeApi } from './openapi';

const BOOLEANS = new Map([
  ['true', true],
  ['1', true],
  ['', true],
  ['false', false],
  ['0', false],
]);

/** Text that does not fit its type stays as it is, so that the operation's own check names it. */
function fromQuery(values: string[], schema: JsonSchema | undefined): unknown {
  if (schema?.type === 'array') return values.flatMap((value) => value.split(','));
  const [value = ''] = values;
  if (values.length > 1) return values;
  if (schema?.type === 'boolean') return BOOLEANS.get(value.toLowerCase()) ?? value;
  const isNumeric = schema?.type === 'integer' || schema?.type === 'number';
  return isNumeric && value.trim() !== '' && Number.isFinite(Number(value)) ? Number(value) : value;
}

async function readBody(c: Context): Promise<object> {
  const text = (await readText(bodyOf(c, 1))).trim();
  try {
    const body: unknown = JSON.parse(text || '{}');
    if (typeof body === 'object' && body !== null && !Array.isArray(body)) return body;
    throw new Error(`It is ${text.slice(0, 40)}`);
  } catch (error) {
    throw refusal('invalid_input', `The body must be a JSON object. ${(error as Error).message}`);
  }
}

/** Both the query and the body count for every method: an ignored `publish=false` or `repo` would do harm. */
async function readInput(c: Context, { fields }: Endpoint): Promise<object> {
  const query = Object.entries(c.req.queries()).map(
    ([name, values]) => [name, fromQuery(values, fields[name])] as const,
  );
  const idempotencyKey = c.req.header('idempotency-key');
  const keyed = fields.idempotencyKey && idempotencyKey !== undefined ? { idempotencyKey } : {};
  return { ...Object.fromEntries(query), ...keyed, ...(await readBody(c)), ...c.req.param() };
}

export function restApi(matins: Matins): Hono {
  const api = new Hono();
  api.get('/openapi.json', (c) => c.json(describeApi()));
  // An id may hold raw slashes, so `/runs/{id}/logs` must be tried before `/runs/{id}`.
  for (const endpoint of listEndpoints().sort((one, other) => other.path.length - one.path.length)) {
    api.on(endpoint.method, endpoint.path.replace(PATH_FIELD, ':$1{.+}'), async (c) =>
      c.json(await perform(matins.context, endpoint.name, await readInput(c, endpoint)), endpoint.status),
    );
  }
  return api;
}
