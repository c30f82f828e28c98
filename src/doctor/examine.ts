import { Home } from '../host/home';
import { readSettings } from '../host/settings';
import { checkAgents } from './agents';
import type { Check } from './check';
import { readFleet } from './fleet';
import { checkGit, checkRemotes } from './git';
import { checkPublishing, checkSecrets } from './grants';
import { checkDisk, checkSandbox, checkZoneData } from './machine';

/** Checks whether a worker started from this environment could run everything. With no server, checks what it can. */
export async function examine(report: (progress: string) => void): Promise<Check[]> {
  const home = new Home();
  const site = { home, settings: readSettings(home), env: process.env };
  const [{ checks, automations, repos }, sandboxFor] = await Promise.all([
    readFleet(),
    checkSandbox(site.settings, report),
  ]);
  const urls = [...repos.map(({ url }) => url), ...automations.flatMap(({ repo }) => repo ?? [])];
  return [
    ...checks,
    sandboxFor(automations),
    checkGit(),
    ...(await checkRemotes(urls)),
    ...(await checkAgents(site, automations)),
    ...checkSecrets(site, automations),
    ...checkPublishing(site, automations),
    checkDisk(home),
    checkZoneData(process.versions.tz, new Date()),
  ];
}
