import type { PublishOptions } from '../protocol/definition';
import { RECIPE_FILES } from '../recipe/files';
import { readGlobs } from '../recipe/globs';
import { someOf } from '../text/wording';

/** Files and folders whose content runs with the repo's own credentials, often on a mere push. */
const PROTECTED = [
  ...RECIPE_FILES,
  '.github/workflows',
  '.github/actions',
  '.gitea/workflows',
  '.forgejo/workflows',
  '.gitlab-ci.yml',
  '.gitlab/ci',
  '.circleci',
  '.buildkite',
  '.woodpecker',
  '.woodpecker.yml',
  '.woodpecker.yaml',
  '.drone.yml',
  '.travis.yml',
  'azure-pipelines.yml',
  'bitbucket-pipelines.yml',
  'Jenkinsfile',
];

/** A file or symlink in place of a protected path's parent counts too. Some file systems ignore letter case. */
function protectionOf(file: string): string | undefined {
  const path = `${file.toLowerCase()}/`;
  return PROTECTED.find((name) => {
    const guarded = `${name.toLowerCase()}/`;
    return path.startsWith(guarded) || guarded.startsWith(path);
  });
}

/** Why these files may not be published, or undefined when they may. */
export function pathViolation(files: string[], { paths }: PublishOptions): string | undefined {
  const globsOf = readGlobs(paths ?? ['**']);

  const outside: string[] = [];
  const guarded: string[] = [];
  for (const file of files) {
    const allowedBy = globsOf(file);
    const protection = protectionOf(file);
    if (allowedBy.length === 0) outside.push(file);
    else if (protection && !allowedBy.some((glob) => glob.includes(protection))) guarded.push(file);
  }

  const causes: string[] = [];
  if (outside.length > 0)
    causes.push(`The change touches ${quotedPaths(outside)}, outside publish.paths (${quotedPaths(paths ?? [])}).`);
  if (guarded.length > 0) {
    causes.push(
      `The change touches ${quotedPaths(guarded)}. CI files and the recipe are published only when a pattern in ` +
        `publish.paths names them, such as "${protectionOf(guarded[0]!)}".`,
    );
  }
  return causes.join(' ') || undefined;
}

export const quotedPaths = (names: string[]): string =>
  someOf(
    names.map((name) => JSON.stringify(name.slice(0, 200))),
    5,
  );

/** The rule, in words for the agent. */
export function describePaths({ paths }: PublishOptions): string {
  const guarded = 'CI workflow files (such as .github/workflows) or the Matins recipe (such as matins.yaml)';
  const rule = paths
    ? `Change only files that match ${JSON.stringify(paths)}. Do not change ${guarded} unless a pattern names them.`
    : `You may change any file except ${guarded}.`;
  return `${rule} If any other file is changed, nothing is published.`;
}
