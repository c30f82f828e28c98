import { NativeConnection, Worker } from '@temporalio/worker';
import type { Logger } from 'pino';
import type { FleetActivities } from '../../activities';
import { announce } from '../../activities/brakes';
import type { Site } from '../../activities/site';
import type { Context } from '../client/context';
import { setUpNamespace } from '../client/namespace';
import { MatinsError } from '../protocol/problems';
import { probeSandbox } from '../sandbox/probe';
import type { SandboxTools } from '../sandbox/tools';
import { connectSupervisor } from '../supervisor/client';
import { followAddresses } from './blocked-hosts';
import { reattachRuns, startJanitor } from './janitor';
import { queuesOf } from './queues';
import { installRuntime } from './runtime';

export interface RunningWorker {
  host: string;
  sandbox: Site['sandbox'];
  /** Rejects if the worker fails. */
  stopped: Promise<void>;
  /** Takes nothing new and lets go of its stages, which run on under the supervisor. */
  stop(): Promise<void>;
}

async function findSandbox(
  { server, settings }: Context,
  log: Logger,
  report: (progress: string) => void,
): Promise<{ sandbox: Site['sandbox']; tools?: SandboxTools }> {
  if (!settings.sandbox) return { sandbox: { state: 'off' } };
  const probe = await probeSandbox(report);
  if ('unavailable' in probe) return { sandbox: { state: 'unavailable', cause: probe.unavailable } };
  const closed = [new URL(`grpc://${server.options.address}`).hostname, ...settings.sandboxBlockedHosts];
  return { sandbox: { state: 'on', blockedAddresses: followAddresses(closed, log) }, tools: probe.tools };
}

export async function startWorker(options: {
  context: Context;
  log: Logger;
  report: (progress: string) => void;
  /** Stand in for the worker's own, as a calendar of another kind would. */
  activities?: Partial<FleetActivities>;
}): Promise<RunningWorker> {
  const { context, log } = options;
  const { home, server } = context;
  installRuntime(log);
  const [{ problems }, { sandbox, tools }, connection] = await Promise.all([
    setUpNamespace(context),
    findSandbox(context, log, options.report),
    NativeConnection.connect(server.options),
  ]);
  if (problems.length > 0) {
    await connection.close();
    throw new MatinsError(problems);
  }

  const host = home.ensureHostId();
  const supervisor = connectSupervisor({ folder: home.path('supervisor'), sandbox: tools });
  const site: Site = { ...context, host, supervisor, log, sandbox };

  const shared = { connection, namespace: server.namespace, identity: `${process.pid}@${host}` };
  const [workers] = await Promise.all([
    Promise.all(queuesOf(site, options.activities).map((queue) => Worker.create({ ...shared, ...queue }))),
    announce(site),
  ]);

  const runs = workers.map((worker) => worker.run());
  const stopJanitor = startJanitor(site);
  supervisor.onPeerLost(() => void reattachRuns(site));
  void reattachRuns(site);

  const shutDown = (): void => {
    stopJanitor();
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
  };
  const stopped = Promise.race(runs).finally(async () => {
    shutDown();
    await Promise.allSettled(runs);
    supervisor.close();
    await connection.close();
  });
  const stop = (): Promise<void> => {
    shutDown();
    return stopped;
  };
  return { host, sandbox, stopped, stop };
}
