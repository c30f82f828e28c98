import { existsSync, statfsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Home } from '../host/home';
import type { Settings } from '../host/settings';
import type { Automation } from '../model/automation';
import { probeSandbox } from '../sandbox/probe';
import { type Check, fromMessage, ok, problem, warning } from './check';

const GB = 1024 ** 3;

export async function checkSandbox(
  settings: Settings,
  report: (progress: string) => void,
): Promise<(automations: Automation[]) => Check> {
  const name = 'sandbox';
  if (!settings.sandbox) {
    return () =>
      warning(
        name,
        "It is off, so stages can read the worker's files.",
        'Unset MATINS_SANDBOX, and `sandbox` in settings.yaml.',
      );
  }
  const probe = await probeSandbox(report);
  if ('tools' in probe)
    return () => ok(name, `It starts, with ${probe.tools.slirp ? 'a full network' : 'an HTTP proxy for its network'}.`);
  const needsIt = ({ owner, stages }: Automation): boolean =>
    owner.kind === 'repo' || stages.some(({ agent }) => agent);
  return (automations) => fromMessage(name, automations.some(needsIt) ? 'problem' : 'warning', probe.unavailable);
}

export function checkDisk({ root }: Home): Check {
  let folder = root;
  while (!existsSync(folder)) folder = dirname(folder);
  const { bavail, bsize } = statfsSync(folder);
  const free = (bavail * bsize) / GB;
  const detail = `${free.toFixed(1)} GB free for ${root}.`;
  if (free >= 5) return ok('disk', detail);
  return (free < 0.5 ? problem : warning)('disk', detail, 'Free some space, or lower MATINS_KEEP_LOGS.');
}

/** `release` is the tz database's, as `2025b`. Governments change their clocks' rules every year. */
export function checkZoneData(release: string | undefined, now: Date): Check {
  const detail = `Node has release ${release ?? 'unknown'} of the tz database.`;
  if (parseInt(release ?? '') >= now.getUTCFullYear() - 1) return ok('zone data', detail);
  return warning(
    'zone data',
    `${detail} A zone whose rules changed since will fire at the wrong hour.`,
    'Upgrade Node.',
  );
}
