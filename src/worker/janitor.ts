import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { announce } from '../../activities/brakes';
import { pruneMirrors } from '../../activities/git/prune';
import { mirrorsFolder } from '../../activities/recipe';
import type { Site } from '../../activities/site';
import { closeWorkspace, DISCARDED, listWorkspaces, removeFolder } from '../../activities/workspace';
import { describe } from '../client/context';
import { perform } from '../client/operations';
import { mapPooled } from '../client/pool';
import { namesIn } from '../host/files';
import { DAY, HOUR, MINUTE, SECOND } from '../protocol/duration';
import { CONTROL_ID } from '../protocol/names';
import { RUN_MESSAGES } from '../protocol/run';

/** Spares this host's runs the wait for a heartbeat to lapse, after a worker has died under them. */
export async function reattachRuns({ home, temporal }: Site): Promise<void> {
  await mapPooled(listWorkspaces(home), ({ runId }) =>
    temporal.workflow
      .getHandle(runId)
      .signal(RUN_MESSAGES.reattach)
      .catch(() => undefined),
  );
}

/** A run that was terminated by hand, or that moved to another host, never comes to clear up. */
async function closeAbandoned(site: Site): Promise<void> {
  const begun = listWorkspaces(site.home).filter(({ startAt }) => startAt < Date.now() - 10 * SECOND);
  for (const { runId, ticket } of begun) {
    if ((await describe(site, runId))?.status.name !== 'RUNNING') await closeWorkspace(site, runId, ticket);
  }
}

async function reviveControl(site: Site): Promise<void> {
  if ((await describe(site, CONTROL_ID))?.status.name !== 'RUNNING') await announce(site);
}

async function prune(site: Site): Promise<void> {
  const { home, settings } = site;
  const workspaces = listWorkspaces(home);
  const inUse = new Set(workspaces.flatMap(({ runId }) => [home.kept(runId), home.work(runId)]));
  for (const root of ['runs', 'cache', 'work'].map((name) => home.path(name))) {
    for (const name of namesIn(root)) {
      const folder = join(root, name);
      const ageMs = Date.now() - (statSync(folder, { throwIfNoEntry: false })?.mtimeMs ?? Date.now());
      const keptForMs = root === home.path('runs') ? settings.keepLogs : Math.max(settings.keepLogs, DAY);
      if (name.startsWith(DISCARDED) || (ageMs > keptForMs && !inUse.has(folder))) await removeFolder(folder);
    }
  }
  await pruneMirrors(mirrorsFolder(site), {
    unusedForMs: settings.keepLogs,
    inUse: workspaces.flatMap(({ mirror }) => mirror ?? []),
  });
}

/** An outside monitor notices when these stop, which is how a dead scheduler is told from a quiet one. */
async function pingMonitor(site: Site): Promise<void> {
  const { pingUrl } = site.settings;
  if (!pingUrl || !(await perform(site, 'status', {})).healthy) return;
  const response = await fetch(pingUrl, { signal: AbortSignal.timeout(10 * SECOND) });
  await response.body?.cancel();
}

/** Starts the worker's own chores, and gives the function that stops them. */
export function startJanitor(site: Site): () => void {
  const stopping = new AbortController();
  const { signal } = stopping;
  const repeat = async (chore: (site: Site) => Promise<void>, everyMs: number, firstMs: number): Promise<void> => {
    for (let waitMs = firstMs; await sleep(waitMs, true, { signal }).catch(() => false); waitMs = everyMs) {
      await chore(site).catch(
        (error: Error) => signal.aborted || site.log.warn(`The chore ${chore.name} failed: ${error.message}`),
      );
    }
  };
  void repeat(closeAbandoned, 10 * SECOND, 0);
  void repeat(reviveControl, 30 * SECOND, 30 * SECOND);
  void repeat(pingMonitor, MINUTE, 0);
  void repeat(prune, HOUR, 2 * SECOND);
  return () => stopping.abort();
}
