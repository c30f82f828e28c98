import { dirname, join } from 'node:path';

/** A file shipped in the package, found the same way from the sources, from dist and from an install. */
export function packageFile(...path: string[]): string {
  return join(dirname(require.resolve('matins/package.json')), ...path);
}
