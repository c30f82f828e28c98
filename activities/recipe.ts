import { createHash } from 'node:crypto';
import { policyOf } from '../src/host/settings';
import { reconcile } from '../src/client/reconcile';
import type { Definition } from '../src/protocol/definition';
import { MatinsError, type Problem } from '../src/protocol/problems';
import type { RepoSource } from '../src/protocol/repository';
import { MAX_RECIPE_BYTES, RECIPE_FILES } from '../src/recipe/files';
import { readRecipe, type Recipe } from '../src/recipe/read';
import { GitError } from './git/git';
import { remoteHead, updateMirror } from './git/mirror';
import { readFilesAt } from './git/read';
import { permanent, type Site } from './site';

export const mirrorsFolder = ({ home }: Site): string => home.path('mirrors');

/** What the recipe at a commit declares. A commit with no recipe declares nothing. */
export async function recipeAt(site: Site, repo: RepoSource, mirror: string, commit: string): Promise<Recipe> {
  const invalid = (message: string): Recipe => ({
    definitions: [],
    problems: [{ code: 'invalid_recipe', message }],
  });
  let texts;
  try {
    texts = await readFilesAt(mirror, commit, [...RECIPE_FILES], MAX_RECIPE_BYTES);
  } catch (error) {
    if (error instanceof GitError) return invalid(error.message);
    throw error;
  }
  const options = {
    owner: { kind: 'repo', source: repo.name } as const,
    policy: policyOf(site.settings),
    now: Date.now(),
  };
  const recipes = RECIPE_FILES.flatMap((file, index) => {
    const text = texts[index];
    return text === undefined ? [] : [{ file, ...readRecipe(text, { ...options, file, repo, tenant: repo.tenant }) }];
  });
  // A .slipstream.json that holds only someone's CI can stand beside the real recipe.
  const declaring = recipes.filter(({ definitions, problems }) => definitions.length + problems.length > 0);
  if (declaring.length > 1) {
    return invalid(`${declaring.map(({ file }) => file).join(' and ')} both declare schedules. Keep them in one file.`);
  }
  return declaring[0] ?? { definitions: [], problems: [] };
}

export interface RepositoryReading {
  pollMs: number;
  /** Absent when neither the head nor the operator's rules have changed. */
  recipe?: {
    branch: string | null;
    commit: string | null;
    judged: string;
    definitions: Definition[];
    problems: Problem[];
  };
}

const MAX_PROBLEMS = 50;

export async function readRepository(
  site: Site,
  repo: RepoSource,
  lastJudged?: string | null,
): Promise<RepositoryReading> {
  const pollMs = site.settings.pollInterval;
  const nameOf = (head?: { branch: string; commit: string }): string =>
    createHash('sha256')
      .update(JSON.stringify([head?.branch, head?.commit, policyOf(site.settings)]))
      .digest('hex');
  try {
    const head = await remoteHead(repo.url);
    if (nameOf(head) === lastJudged) return { pollMs };
    if (!head)
      return { pollMs, recipe: { branch: null, commit: null, judged: nameOf(), definitions: [], problems: [] } };
    const { mirror, branch, commit } = await updateMirror(mirrorsFolder(site), repo.url, { seen: head });
    const { definitions, problems } = await recipeAt(site, repo, mirror, commit);
    const found =
      problems.length > 0
        ? {
            definitions: [],
            problems: problems.slice(0, MAX_PROBLEMS).map(({ schedule: _schedule, ...problem }) => problem),
          }
        : { definitions, problems };
    return { pollMs, recipe: { branch, commit, judged: nameOf({ branch, commit }), ...found } };
  } catch (error) {
    // The next poll is the retry.
    throw permanent(error);
  }
}

/** Gives the problems that kept the recipe from landing. Anything else that goes wrong is retried until it has. */
export async function adoptDefinitions(site: Site, definitions: Definition[], formerIds: string[]): Promise<Problem[]> {
  try {
    await reconcile(site, definitions, { formerIds, formerOwner: 'repo' });
    return [];
  } catch (error) {
    if (error instanceof MatinsError && error.code === 'already_exists') return error.errors;
    throw error;
  }
}
