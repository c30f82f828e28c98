import { readDiff, readLog } from '../src/host/run-files';
import type { LogRequest, StageRequest } from '../src/protocol/host';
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

type Work<Args extends unknown[] = never, Result = unknown> = (site: Site, ...args: Args) => Promise<Result>;
type Bound<Table> = {
  [Name in keyof Table]: Table[Name] extends Work<infer Args, infer Result>
    ? (...args: Args) => Promise<Result>
    : never;
};

const long =
  <Args extends unknown[], Result>(work: Work<Args, Result>): Work<Args, Result> =>
  (site, ...args) =>
    attended(() => work(site, ...args));

/** Any worker can do these. */
const FLEET = {
  readCalendar: async (_site: Site, request: Parameters<typeof readCalendar>[0]) => readCalendar(request),
  isDefinition: async (_site: Site, value: unknown) => isDefinition(value),
  readBrakes,
  reserveBudget: long(reserveBudget),
  inspectRun,
  recallRun: long(recallRun),
  readRepository: long(readRepository),
  adoptDefinitions: long(adoptDefinitions),
  deliverAlert: long(deliverAlert),
};

/** A worker polls for this only while it has room. */
const SLOTS = { takeSlot };

/** It does nothing: its queue's rate limit is what paces catching up. */
const CATCH_UP = { passCatchUp: async (_site: Site) => true };

/** These need the disk or the supervisor of one host. */
const HOST = {
  checkOut: long(checkOut),
  runStage: (site: Site, request: StageRequest, again: boolean) =>
    attended((signal) => runStage(site, request, again, signal)),
  snapshot: long(snapshot),
  keepChange: long(keepChange),
  publish: long(publish),
  recallSlot: ({ supervisor }: Site, runId: string) => supervisor.recallSlot(runId),
  hasLiveStage,
  recallWaiting,
  stopRun: long(({ supervisor }, runId: string) => supervisor.stopRun(runId)),
  release: closeWorkspace,
  readLog: ({ home }: Site, request: LogRequest) => readLog(home, request),
  readDiff: ({ home }: Site, request: Parameters<typeof readDiff>[1]) => readDiff(home, request),
};

export type FleetActivities = Bound<typeof FLEET>;
export type SlotActivities = Bound<typeof SLOTS>;
export type CatchUpActivities = Bound<typeof CATCH_UP>;
export type HostActivities = Bound<typeof HOST>;

export function createActivities(site: Site): {
  fleet: FleetActivities;
  slots: SlotActivities;
  catchUp: CatchUpActivities;
  host: HostActivities;
} {
  const bind = <Table extends Record<string, Work>>(table: Table): Bound<Table> =>
    Object.fromEntries(
      Object.entries(table).map(([name, work]) => [name, (...args: never) => work(site, ...args)]),
    ) as Bound<Table>;
  return { fleet: bind(FLEET), slots: bind(SLOTS), catchUp: bind(CATCH_UP), host: bind(HOST) };
}
