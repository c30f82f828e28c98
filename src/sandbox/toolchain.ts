import { basename, dirname, isAbsolute, join } from 'node:path';
import { type FileView, isWithin, type Link, trace } from './paths';

export const SYSTEM_FOLDERS = ['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64', '/libx32', '/nix/store'];

export interface Toolchain {
  /** Real paths, to be mounted read-only. */
  paths: string[];
  links: Link[];
  /** Settings files within `paths` that can hold a token. */
  hidden: string[];
  /** Tells version managers where they live, since the job's HOME is another. */
  env: Record<string, string>;
}

interface Manager {
  /** Matches the manager's folder at the start of a path. */
  root: RegExp;
  /** What it needs, from that folder. The whole of it by default. */
  parts?: string[];
  /** Variables, as paths from that folder. */
  env?: Record<string, string>;
}

const MANAGERS: Manager[] = [
  { root: /^.*\/\.cargo(?=\/bin)/, parts: ['bin', '../.rustup'], env: { RUSTUP_HOME: '../.rustup' } },
  { root: /^.*\/\.(py|rb|nod|go|pl|j)env(?=\/)/ },
  { root: /^.*\/\.volta(?=\/)/, env: { VOLTA_HOME: '.' } },
  { root: /^.*\/\.asdf(?=\/)/, parts: ['.', '../.tool-versions'], env: { ASDF_DATA_DIR: '.' } },
  { root: /^.*\/\.local\/share\/mise(?=\/)/, parts: ['installs', 'shims'], env: { MISE_DATA_DIR: '.' } },
  { root: /^.*\/\.local\/share\/pnpm(?=\/|$)/ },
  { root: /^.*\/\.local(?=\/bin(\/|$))/, parts: ['bin', 'lib'], env: { PYTHONUSERBASE: '.' } },
  { root: /^.*\/\.sdkman\/candidates\/[^/]+\/[^/]+/ },
  { root: /^.*\/\.linuxbrew(?=\/)/, parts: ['bin', 'sbin', 'lib', 'opt', 'share', 'Cellar', 'etc/ca-certificates'] },
];

/** A folder with one of these is an installation and nothing else: conda, a venv, a JDK, Go. */
const INSTALLATION_MARKS = ['conda-meta', 'pyvenv.cfg', 'lib/modules', 'pkg/tool'];
const BESIDE_BIN = ['lib', 'lib64', 'libexec', 'include', 'share'];
/** In a folder that is no installation each program is a mount, and WSL puts folders of thousands on the PATH. */
const MOST_LOOSE_FILES = 200;
const TOKEN_FILES = ['.condarc', 'condarc', '.npmrc', 'etc/npmrc', 'pip.conf', '.env'];

/**
 * What must be mounted for the programs on a PATH to run: their own folders, never the home folder or the project
 * around them. Whatever `isOffLimits` is neither mounted nor followed, since a stage may have put links there.
 */
export function findToolchain(
  searchPath: string,
  home: string,
  files: FileView,
  isOffLimits: (path: string) => boolean = () => false,
): Toolchain {
  const paths = new Set<string>();
  const links = new Map<string, Link>();
  const env: Record<string, string> = {};
  const scanned = new Set<string>();
  const realHome = trace(home, files)?.real ?? home;
  const isSystem = (path: string): boolean =>
    SYSTEM_FOLDERS.some((folder) => isWithin(path, folder)) && (realHome === '/' || !isWithin(path, realHome));
  const isPersonal = (path: string): boolean =>
    ['.local/share', '.config', '.cache'].some((name) => isWithin(join(realHome, name), path));

  function follow(path: string, wanted?: 'folder' | 'program'): string | undefined {
    const traced = trace(path, files);
    if (!traced || (wanted && traced.kind !== wanted)) return undefined;
    if ([traced.real, ...traced.links.map((link) => link.path)].some(isOffLimits)) return undefined;
    for (const link of traced.links) links.set(link.path, link);
    return traced.real;
  }

  function mount(path: string): void {
    const real = follow(path);
    if (real && !isSystem(real) && !isPersonal(real)) paths.add(real);
  }

  /** Mounts the installation that a folder of programs belongs to, if it is part of one. */
  function mountInstallation(folder: string): boolean {
    for (const { root: pattern, parts = ['.'], env: variables = {} } of MANAGERS) {
      const root = pattern.exec(folder)?.[0];
      if (!root) continue;
      for (const part of parts) mount(join(root, part));
      for (const [name, part] of Object.entries(variables)) {
        if (files.kind(join(root, part))) env[name] ??= join(root, part);
      }
      return true;
    }
    const packages = /^.*?\/node_modules(?=\/|$)/.exec(folder)?.[0];
    const prefix = dirname(folder);
    if (packages) {
      mount(packages);
    } else if (!/^(s?bin|condabin|shims)$/.test(basename(folder))) {
      if (!folder.startsWith('/opt/') || isWithin(folder, realHome)) return false;
      mount(folder);
    } else if (isPersonal(prefix)) {
      mount(folder);
    } else if (INSTALLATION_MARKS.some((mark) => files.kind(join(prefix, mark)))) {
      mount(prefix);
      // A venv's interpreter is a link to another installation.
      scan(folder);
    } else {
      for (const part of [basename(folder), ...BESIDE_BIN]) mount(join(prefix, part));
    }
    return true;
  }

  function scan(folder: string): void {
    if (scanned.has(folder)) return;
    scanned.add(folder);
    const whole = isSystem(folder) || mountInstallation(folder);
    const names = files.list(folder);
    if (!whole && names.length > MOST_LOOSE_FILES) return;
    for (const name of names) {
      if (whole && typeof files.kind(join(folder, name)) === 'string') continue;
      const program = follow(join(folder, name), 'program');
      if (program && !isSystem(program) && !mountInstallation(dirname(program))) mount(program);
    }
  }

  for (const entry of searchPath.split(':')) {
    const folder = isAbsolute(entry) ? follow(entry, 'folder') : undefined;
    if (folder) scan(folder);
  }
  const outermost = [...paths].filter((path) => ![...paths].some((other) => other !== path && isWithin(path, other)));
  const hidden = outermost.flatMap((path) => TOKEN_FILES.map((name) => join(path, name)));
  const isMounted = (path: string): boolean => isSystem(path) || outermost.some((other) => isWithin(path, other));
  return {
    paths: outermost,
    links: [...links.values()].filter((link) => !isMounted(link.path) && !isWithin(link.path, '/etc/alternatives')),
    hidden: hidden.filter((file) => files.kind(file)),
    env,
  };
}
