import picomatch from 'picomatch';

interface Pattern {
  excludes: boolean;
  glob: string;
  matches: (file: string) => boolean;
}

function compile(pattern: string): Pattern {
  const excludes = /^!(?!\()/.test(pattern);
  const glob = pattern.slice(excludes ? 1 : 0).replace(/^\.?\/+|\/+$/g, '');
  // A folder's name stands for all that is in it, but `docs/*` stays one level deep.
  const globs = glob === '' || glob === '.' ? ['**'] : glob.endsWith('*') ? [glob] : [glob, `${glob}/**`];
  return { excludes, glob, matches: picomatch(globs, { dot: true, flags: 's' }) };
}

/** Reads `if_changed` or `publish.paths`. The result gives the globs that take a file in: none if a `!` takes it out. */
export function readGlobs(written: string[]): (file: string) => string[] {
  const patterns = written.map(compile);
  const exclusions = patterns.filter(({ excludes }) => excludes);
  const inclusions = patterns.filter(({ excludes }) => !excludes);
  if (inclusions.length === 0 && exclusions.length > 0) inclusions.push(compile('**'));
  return (file) =>
    exclusions.some(({ matches }) => matches(file))
      ? []
      : inclusions.filter(({ matches }) => matches(file)).map(({ glob }) => glob);
}

export function matchesAny(written: string[], files: string[]): boolean {
  const globsOf = readGlobs(written);
  return files.some((file) => globsOf(file).length > 0);
}
