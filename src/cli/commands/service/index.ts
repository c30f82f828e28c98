import { destination, type Logger, pino } from 'pino';
import { setUpNamespace } from '../../../client/namespace';
import { requireFreePort } from '../../../host/ports';
import { connect } from '../../../index';
import { MatinsError } from '../../../protocol/problems';
import { DASHBOARD_PORT, type Lifetime, runService } from '../../lifetime';
import { LOG_FORMAT } from '../../log-format';
import type { Reply } from '../../terminal/output';
import { connected } from '../client/connected';

export { doctor } from './doctor';

async function runLogged(start: (lifetime: Lifetime, log: Logger) => Promise<void>): Promise<undefined> {
  const log = pino(LOG_FORMAT, destination({ sync: true }));
  await runService((lifetime) => start(lifetime, log)).catch((error: Error) => {
    log.fatal(error.message);
    throw error;
  });
  log.info('Stopped');
}

export const worker = ({ healthPort, host }: { healthPort?: number; host: string }): Promise<undefined> =>
  runLogged(async (lifetime, log) => {
    if (healthPort) await requireFreePort(healthPort, '--health-port', host);
    const matins = await lifetime.during(connect());
    const { startWorker } = await import('../../../worker/worker');
    const running = await lifetime.during(
      startWorker({ context: matins.context, log, report: (step) => log.info(step) }),
    );
    lifetime.onStop(() => running.stop());
    lifetime.needs('The worker', running.stopped);
    if (running.sandbox.state === 'unavailable') log.warn(running.sandbox.cause);

    const health =
      healthPort === undefined
        ? undefined
        : await (await import('../../../http/health')).startHealthServer({ matins, host, port: healthPort });
    if (health) lifetime.onStop(() => health.close());
    const { options, namespace } = matins.context.server;
    log.info({ host: running.host, server: options.address, namespace, health: health?.url }, 'Worker ready');
  });

export const serve = ({ port = DASHBOARD_PORT, host }: { port?: number; host: string }): Promise<undefined> =>
  runLogged(async (lifetime, log) => {
    await requireFreePort(port, '--port', host);
    const matins = await lifetime.during(connect());
    const { startHttp } = await import('../../../http/server');
    const http = await startHttp({ matins, host, port });
    lifetime.onStop(() => http.close());
    // Logs get shipped and shared, so the token is shown only to someone at a terminal.
    const { settings, home } = matins.context;
    const signIn = process.stdout.isTTY
      ? { signInUrl: http.signInUrl }
      : { tokenFrom: settings.token ? 'settings' : home.path('token') };
    log.info({ url: http.url, ...signIn }, 'Dashboard ready');
  });

export const setup = connected('Setting up the namespace', async ({ context }): Promise<Reply> => {
  const { problems, done, retentionDays } = await setUpNamespace(context);
  if (problems.length > 0) throw new MatinsError(problems);
  const { namespace } = context.server;
  return {
    data: { namespace, done, retentionDays },
    lines: [
      ...done.map((step) => `Done: ${step}.`),
      `The namespace "${namespace}" is set up, and keeps records for ${retentionDays} days.`,
    ],
  };
});

export async function mcp(): Promise<undefined> {
  const { serveMcp } = await import('../../../mcp/server');
  await serveMcp(() => connect());
  return undefined;
}
