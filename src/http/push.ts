import { createHmac } from 'node:crypto';
import type { Context, Handler } from 'hono';
import type { Matins } from '../client/matins';
import { isSecret, webhookSecretOf } from './access';
import { bodyOf } from './body';
import { refuse } from './refusals';

export const PUSH_PATH = '/repos/{name}/push';
export const SIGNATURE_HEADER = 'X-Hub-Signature-256';

/** The most that GitHub sends. */
const MAX_MEGABYTES = 25;

const unsigned = (c: Context): Response =>
  refuse(
    c,
    401,
    'unauthorized',
    `Sign the body in ${SIGNATURE_HEADER} with MATINS_WEBHOOK_SECRET, or else the file \`webhook-secret\` under MATINS_HOME.`,
  );

/** The body is hashed as it comes and never kept or believed: the sync reads the repo itself. */
export function receivePush(matins: Matins): Handler {
  const secret = webhookSecretOf(matins);
  return async (c) => {
    const signature = c.req.header(SIGNATURE_HEADER);
    if (!signature) return unsigned(c);
    const hmac = createHmac('sha256', secret);
    for await (const piece of bodyOf(c, MAX_MEGABYTES)) hmac.update(piece);
    if (!isSecret(signature, `sha256=${hmac.digest('hex')}`)) return unsigned(c);
    return c.json(await matins.call('repos.notify', { name: c.req.param('name') ?? '' }), 202);
  };
}
