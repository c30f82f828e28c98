import type { Mount } from '../supervisor/protocol';
import { type FileView, isWithin, type Link, trace } from './paths';
import { SYSTEM_FOLDERS, type Toolchain } from './toolchain';

export interface MountPlan {
  mounts: Mount[];
  hidden: string[];
  toolchain: Toolchain;
  home: string;
  /** Whether a path under /etc is in the job's copy of it. */
  isInEtc: (path: string) => boolean;
}

interface Layer {
  path: string;
  /** Whether the host's files at this path show. */
  shows: boolean;
  writable?: boolean;
  args: string[];
}

/** bwrap's arguments for all of the host that a job sees. Everything is mounted at its real path. */
export function mountArguments({ mounts, hidden, toolchain, home, isInEtc }: MountPlan, files: FileView): string[] {
  const layers = new Map<string, Layer>();
  const links = new Map<string, Link>(toolchain.links.map((link) => [link.path, link]));
  const show = (path: string, writable = false): void => {
    layers.set(path, { path, shows: true, writable, args: [writable ? '--bind' : '--ro-bind', path, path] });
  };
  const followAndShow = ({ path, writable }: Mount): boolean => {
    const traced = trace(path, files);
    for (const link of traced?.links ?? []) links.set(link.path, link);
    if (traced) show(traced.real, writable);
    return traced !== undefined;
  };
  const isShown = (path: string): boolean =>
    [...layers.values()].filter((layer) => isWithin(path, layer.path)).sort((a, b) => b.path.length - a.path.length)[0]
      ?.shows ?? false;

  for (const path of SYSTEM_FOLDERS) followAndShow({ path });
  for (const { path } of layers.values()) {
    if (SYSTEM_FOLDERS.some((folder) => folder !== path && isWithin(path, folder))) layers.delete(path);
  }
  // Service accounts have homes such as / and /usr/sbin.
  const ownHome = /^\/(usr\/?)?(s?bin)?$/.test(home) ? [] : [home];
  const covers = [...hidden, ...toolchain.hidden, ...ownHome].flatMap((path) => trace(path, files) ?? []);
  for (const path of toolchain.paths) show(path);
  for (const mount of mounts) {
    if (!followAndShow(mount)) throw new Error(`${mount.path} is to be mounted in the sandbox, but does not exist`);
  }
  const planted = [...links.keys()].find((link) =>
    [...layers.values()].some((layer) => layer.writable && isWithin(link, layer.path)),
  );
  if (planted) throw new Error(`${planted} is a link in a folder that stages write to, so it is not mounted`);
  for (const { real, kind } of covers.sort((a, b) => a.real.length - b.real.length)) {
    if (layers.has(real) || !(isShown(real) || isInEtc(real))) continue;
    const args = kind === 'folder' ? ['--tmpfs', real] : ['--dev-bind', '/dev/null', real];
    layers.set(real, { path: real, shows: false, args });
  }

  const missingLinks = [...links.values()].filter(({ path }) => !isShown(path) && !isWithin(path, '/etc'));
  return [
    ...[...layers.values()].sort((a, b) => a.path.length - b.path.length).flatMap((layer) => layer.args),
    ...missingLinks.flatMap(({ path, target }) => ['--symlink', target, path]),
  ];
}
