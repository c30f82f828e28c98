import { setTimeout as sleep } from 'node:timers/promises';
import { type Handler, Hono } from 'hono';
import type { Matins } from '../client/matins';
import { sharedRead } from '../client/shared-read';
import type { Health } from '../model/insight';
import { SECOND } from '../protocol/duration';
import { requireBearer, tokenOf } from './access';
import { listen, type Listening, type ServerOptions } from './listen';
import { serveMetrics } from './metrics';
import { answerError } from './refusals';

/** Longer than `status` waits for a worker, and shorter than Prometheus waits for a scrape. */
const PATIENCE_MS = 9 * SECOND;

function stateOf(health: Health | undefined): string {
  if (!health) return 'temporal_unreachable';
  if (health.healthy) return 'ok';
  return health.workers.length === 0 ? 'no_worker' : 'overdue';
}

export function monitoring(matins: Matins): { healthz: Handler; metrics: Handler } {
  const status = sharedRead(2 * SECOND, () => matins.status().catch(() => undefined));
  const readHealth = (): Promise<Health | undefined> =>
    Promise.race([status(), sleep(PATIENCE_MS, undefined, { ref: false })]);
  return {
    async healthz(c) {
      const health = await readHealth();
      return c.json({ healthy: health?.healthy ?? false, status: stateOf(health) }, health?.healthy ? 200 : 503);
    },
    metrics: serveMetrics(matins.context, readHealth),
  };
}

/** For a deployed worker: /healthz, and /metrics behind the token. */
export async function startHealthServer({ matins, host, port }: ServerOptions): Promise<Listening> {
  const { healthz, metrics } = monitoring(matins);
  const app = new Hono()
    .onError(answerError)
    .get('/healthz', healthz)
    .use(requireBearer(tokenOf(matins)))
    .get('/metrics', metrics);
  return listen(app, host, port);
}
