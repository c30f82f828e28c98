import type { CustomSlotSupplier, ActivitySlotInfo, WorkerOptions } from '@temporalio/worker';
import { createActivities, type FleetActivities } from '../../activities';
import type { Site } from '../../activities/site';
import { packageFile } from '../host/package';
import { hostQueue, QUEUES } from '../protocol/names';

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

export function queuesOf(site: Site, standIns?: Partial<FleetActivities>): WorkerOptions[] {
  const activities = createActivities(site);
  return [
    {
      taskQueue: QUEUES.main,
      activities: { ...activities.fleet, ...standIns },
      workflowBundle: { codePath: packageFile('dist', 'workflows.js') },
      // Each takes about 350 KB, so this is what bounds memory however many automations sleep.
      maxCachedWorkflows: 1400,
      // How long a workflow's task waits for the worker that last had it, which may be dead.
      stickyQueueScheduleToStartTimeout: '3s',
    },
    // A stage's activity only watches the supervisor, so slots bound them and not this.
    { taskQueue: hostQueue(site.host), activities: activities.host, maxConcurrentActivityTaskExecutions: 20_000 },
    { taskQueue: QUEUES.shellSlots, activities: activities.slots, ...whileThereIsRoom(site, false) },
    { taskQueue: QUEUES.agentSlots, activities: activities.slots, ...whileThereIsRoom(site, true) },
    {
      taskQueue: QUEUES.catchUp,
      activities: activities.catchUp,
      maxTaskQueueActivitiesPerSecond: site.settings.catchUpPerMinute / 60,
      maxConcurrentActivityTaskPolls: 1,
    },
  ];
}
