import { lookup } from 'node:dns/promises';
import {
  type CustomSlotSupplier,
  type ActivitySlotInfo,
  NativeConnection,
  Worker,
  type WorkerOptions,
} from '@temporalio/worker';
import type { Logger } from 'pino';
import { createActivities, type FleetActivities } from '../../activities';
import { announce } from '../../activities/brakes';
import type { Site } from '../../activities/site';
import type { Context } from '../client/context';
import { setUpNamespace } from '../client/namespace';
import { packageFile } from '../host/package';
import { hostQueue, QUEUES } from '../protocol/names';
import { MatinsError } from '../protocol/problems';
import { probeSandbox } from '../sandbox/probe';
import { connectSupervisor } from '../supervisor/client';
import { reattachRuns, startJanitor } from './janitor';
import { installRuntime } from './runtime';

export interface RunningWorker {
  host: string;
  sandbox: Awaited<ReturnType<typeof probeSandbox>> | 'off';
  /** Rejects if the worker fails. */
  stopped: Promise<void>;
  /** Takes nothing new and lets go of its stages, which run on under the supervisor. */
  stop(): Promise<void>;
}

/** A worker asks for a run only while it has room, so Temporal's queue is the queue and runs go where slots are free. */
function whileThereIsRoom(site: Site, agent: boolean): Partial<WorkerOptions> {
  const { slots, agentSlots } = site.settings;
  const activityTaskSlotSupplier: CustomSlotSupplier<ActivitySlotInfo> = {
    type: 'custom',
    async reserveSlot(_context, signal) {
      await site.supervisor.waitForRoom(agent, { slots, agentSlots }, signal);
      return {};
    },
    tryReserveSlot: () => null,
    markSlotUsed: () => undefined,
    releaseSlot: () => undefined,
  };
  const unused = { type: 'fixed-size', numSlots: 2 } as const;
  return {
    tuner: {
      activityTaskSlotSupplier,
      workflowTaskSlotSupplier: unused,
      localActivityTaskSlotSupplier: unused,
      nexusTaskSlotSupplier: unused,
    },
    maxConcurrentActivityTaskPolls: 2,
  };
}

/** Temporal itself, and whatever else the operator names, such as its database. */
async function blockedAddresses({ server, settings }: Context): Promise<string[]> {
  const hosts = [new URL(`grpc://${server.options.address}`).hostname, ...settings.sandboxBlockedHosts];
  const found = await Promise.all(hosts.map((host) => lookup(host, { all: true, family: 4 }).catch(() => [])));
  return found
    .flat()
    .map(({ address }) => address)
    .filter((address) => !address.startsWith('127.'));
}

export async function startWorker(options: {
  context: Context;
  log: Logger;
  report: (progress: string) => void;
  /** Stand in for the worker's own, as a calendar of another kind would. */
  activities?: Partial<FleetActivities>;
}): Promise<RunningWorker> {
  const { context, log } = options;
  const { home, settings, server } = context;
  installRuntime(log);
  const [{ problems }, sandbox, blocked, connection] = await Promise.all([
    setUpNamespace(context),
    settings.sandbox ? probeSandbox(options.report) : ('off' as const),
    blockedAddresses(context),
    NativeConnection.connect(server.options),
  ]);
  if (problems.length > 0) {
    await connection.close();
    throw new MatinsError(problems);
  }

  const host = home.ensureHostId();
  const tools = sandbox !== 'off' && 'tools' in sandbox ? sandbox.tools : undefined;
  const supervisor = connectSupervisor({ folder: home.path('supervisor'), sandbox: tools });
  const site: Site = {
    ...context,
    host,
    supervisor,
    log,
    sandbox:
      sandbox === 'off'
        ? { state: 'off' }
        : 'tools' in sandbox
          ? { state: 'on', blockedAddresses: blocked }
          : { state: 'unavailable', cause: sandbox.unavailable },
  };

  const activities = createActivities(site);
  const queues: WorkerOptions[] = [
    {
      taskQueue: QUEUES.main,
      activities: { ...activities.fleet, ...options.activities },
      workflowBundle: { codePath: packageFile('dist', 'workflows.js') },
      // Enough for a thousand firings at once, and a bound on memory however many automations sleep.
      maxCachedWorkflows: 2200,
      // How long a workflow's task waits for the worker that last had it, which may be dead.
      stickyQueueScheduleToStartTimeout: '3s',
    },
    // A stage's activity only watches the supervisor, so slots bound them and not this.
    { taskQueue: hostQueue(host), activities: activities.host, maxConcurrentActivityTaskExecutions: 20_000 },
    { taskQueue: QUEUES.shellSlots, activities: activities.slots, ...whileThereIsRoom(site, false) },
    { taskQueue: QUEUES.agentSlots, activities: activities.slots, ...whileThereIsRoom(site, true) },
    {
      taskQueue: QUEUES.catchUp,
      activities: activities.catchUp,
      maxTaskQueueActivitiesPerSecond: settings.catchUpPerMinute / 60,
      maxConcurrentActivityTaskPolls: 1,
    },
  ];
  const shared = { connection, namespace: server.namespace, identity: `${process.pid}@${host}` };
  const [workers] = await Promise.all([
    Promise.all(queues.map((queue) => Worker.create({ ...shared, ...queue }))),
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
  return { host, sandbox, stopped, stop: () => (shutDown(), stopped) };
}
