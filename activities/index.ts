import { readDiff, readLog } from '../src/host/run-files';
import type { StageRequest } from '../src/protocol/host';
import { isDefinition } from '../src/recipe/check';
import { readCalendar } from '../src/schedule/calendar';
import { readBrakes, reserveBudget } from './brakes';
import { keepChange, publish, snapshot } from './change';
import { checkOut } from './checkout';
import { deliverAlert } from './notify';
import { adoptDefinitions, readRepository } from './recipe';
import { inspectRun, recallRun } from './runs';
import { attended, type Site } from './site';
import { recallWaiting, takeSlot } from './slots';
import { hasLiveStage, runStage } from './stage';
import { closeWorkspace } from './workspace';

type Activity<Args extends unknown[], Result> = (...args: Args) => Promise<Result>;

function createActivities(site: Site) {
  const short =
    <Args extends unknown[], Result>(work: (site: Site, ...args: Args) => Promise<Result>): Activity<Args, Result> =>
    (...args) =>
      work(site, ...args);
  const long =
    <Args extends unknown[], Result>(work: (site: Site, ...args: Args) => Promise<Result>): Activity<Args, Result> =>
    (...args) =>
      attended(() => work(site, ...args));

  return {
    /** Any worker can do these. */
    fleet: {
      readCalendar: async (request: Parameters<typeof readCalendar>[0]) => readCalendar(request),
      isDefinition: async (value: unknown) => isDefinition(value),
      readBrakes: short(readBrakes),
      reserveBudget: long(reserveBudget),
      inspectRun: short(inspectRun),
      recallRun: long(recallRun),
      readRepository: long(readRepository),
      adoptDefinitions: long(adoptDefinitions),
      deliverAlert: long(deliverAlert),
    },
    /** A worker polls for these only while it has room. */
    slots: { takeSlot: short(takeSlot) },
    /** It does nothing: its queue's rate limit is what paces catching up. */
    catchUp: { passCatchUp: async () => true },
    /** These need the disk or the supervisor of one host. */
    host: {
      checkOut: long(checkOut),
      runStage: (request: StageRequest, again: boolean) => attended((signal) => runStage(site, request, again, signal)),
      snapshot: long(snapshot),
      keepChange: long(keepChange),
      publish: long(publish),
      recallSlot: (runId: string) => site.supervisor.recallSlot(runId),
      hasLiveStage: short(hasLiveStage),
      recallWaiting: short(recallWaiting),
      stopRun: long(({ supervisor }, runId: string) => supervisor.stopRun(runId)),
      release: short(closeWorkspace),
      readLog: readLog.bind(undefined, site.home),
      readDiff: readDiff.bind(undefined, site.home),
    },
  };
}

export { createActivities };
export type Activities = ReturnType<typeof createActivities>;
export type FleetActivities = Activities['fleet'];
export type SlotActivities = Activities['slots'];
export type CatchUpActivities = Activities['catchUp'];
export type HostActivities = Activities['host'];
