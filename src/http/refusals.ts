import type { Context } from 'hono';
import { HTTPException } from 'hono/http-exception';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { MatinsError, type ProblemCode } from '../protocol/problems';

/** Any other code says that a well-formed request holds something that cannot be accepted: 422. */
const STATUSES: Partial<Record<ProblemCode, ContentfulStatusCode>> = {
  invalid_input: 400,
  not_found: 404,
  already_exists: 409,
  ambiguous: 409,
  overlap: 409,
  held: 409,
  repo_owned: 409,
  // From an operation, this is Temporal refusing the server. The caller's own token was fine.
  unauthorized: 503,
  unavailable: 503,
};

export function refuse(
  c: Context,
  status: ContentfulStatusCode,
  code: ProblemCode | 'internal',
  message: string,
): Response {
  return c.json({ errors: [{ code, message }] }, status);
}

export function answerError(error: Error, c: Context): Response {
  if (error instanceof MatinsError) return c.json({ errors: error.errors }, STATUSES[error.code] ?? 422);
  if (error instanceof HTTPException) return refuse(c, error.status, 'invalid_input', error.message);
  console.error(error);
  return refuse(c, 500, 'internal', "Matins failed unexpectedly. The cause is in the server's log.");
}

export const answerNotFound = (c: Context): Response =>
  refuse(c, 404, 'not_found', `There is no ${c.req.method} ${c.req.path}. /api/v1/openapi.json lists the routes.`);
