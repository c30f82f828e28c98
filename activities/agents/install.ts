import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fields } from '../../src/agents/events';

/** What a program needs to see of its install: its npm package with those it depends on, or else just itself. */
export function installPaths(program: string): string[] {
  const real = realpathSync(program);
  const root = /^.*\/node_modules\/(@[^/]+\/)?[^/.][^/]*(?=\/)/.exec(real)?.[0];
  // Codex installed without npm keeps its helper programs beside its bin folder.
  const bundle = dirname(dirname(real));
  if (!root) return [existsSync(join(bundle, 'codex-package.json')) ? bundle : real];
  const paths = new Set<string>();
  addPackage(root, paths);
  return [...paths].filter((path) => ![...paths].some((other) => path.startsWith(`${other}/`)));
}

function addPackage(folder: string, paths: Set<string>): void {
  if (paths.has(folder)) return;
  // pnpm links a package into place, so both ends are needed.
  const real = realpathSync(folder);
  paths.add(folder).add(real);
  const file = join(real, 'package.json');
  if (!existsSync(file)) return;
  const { dependencies, optionalDependencies } = fields(JSON.parse(readFileSync(file, 'utf8')));
  for (const name of Object.keys({ ...fields(dependencies), ...fields(optionalDependencies) })) {
    const found = moduleFolders(real)
      .map((modules) => join(modules, name))
      .find(existsSync);
    if (found) addPackage(found, paths);
  }
}

function moduleFolders(from: string): string[] {
  return dirname(from) === from ? [] : [join(from, 'node_modules'), ...moduleFolders(dirname(from))];
}
