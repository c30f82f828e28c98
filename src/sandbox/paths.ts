import { lstatSync, readdirSync, readlinkSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';

/** What planning needs to know of the file system. Links are not followed. */
export interface FileView {
  kind(path: string): 'folder' | 'program' | 'file' | { link: string } | undefined;
  list(folder: string): string[];
}

export const hostFiles: FileView = {
  kind(path) {
    try {
      const stat = lstatSync(path, { throwIfNoEntry: false });
      if (!stat) return undefined;
      if (stat.isSymbolicLink()) return { link: readlinkSync(path) };
      return stat.isDirectory() ? 'folder' : stat.isFile() && stat.mode & 0o111 ? 'program' : 'file';
    } catch {
      return undefined;
    }
  },
  list(folder) {
    try {
      return readdirSync(folder);
    } catch {
      return [];
    }
  },
};

export function isWithin(path: string, folder: string): boolean {
  return path === folder || folder === '/' || (path.startsWith(folder) && path[folder.length] === '/');
}

export interface Link {
  path: string;
  target: string;
}

export interface Traced {
  real: string;
  kind: 'folder' | 'program' | 'file';
  /** The links on the way, which a sandbox needs too if the path is to lead to the same place there. */
  links: Link[];
}

/** Follows a path as the kernel would. Undefined if it leads nowhere. */
export function trace(path: string, files: FileView): Traced | undefined {
  const traced: Traced = { real: '/', kind: 'folder', links: [] };
  const ahead = path.split('/');
  for (let name = ahead.shift(); name !== undefined; name = ahead.shift()) {
    if (name === '' || name === '.') continue;
    const next = name === '..' ? dirname(traced.real) : join(traced.real, name);
    const kind = files.kind(next);
    if (!kind || traced.links.length > 40) return undefined;
    if (typeof kind === 'string') {
      Object.assign(traced, { real: next, kind });
    } else {
      traced.links.push({ path: next, target: kind.link });
      ahead.unshift(...kind.link.split('/'));
      if (isAbsolute(kind.link)) traced.real = '/';
    }
  }
  return traced;
}
