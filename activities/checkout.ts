import { setTimeout as sleep } from 'node:timers/promises';
import { grantsFor, publishingToken } from '../src/host/secrets';
import type { Definition } from '../src/protocol/definition';
import { SECOND } from '../src/protocol/duration';
import { type Checkout, type Grantee, granteeOf } from '../src/protocol/host';
import { describeProblem } from '../src/protocol/problems';
import { matchesAny } from '../src/recipe/globs';
import type { Verdict } from '../src/rules/stages';
import { checkOut as checkOutCommit } from './git/checkout';
import { GitError } from './git/git';
import { changedFiles, updateMirror } from './git/mirror';
import { type GitHubAccess, readProposals } from './publish/publish';
import { mirrorsFolder, recipeAt } from './recipe';
import type { Site } from './site';
import { checkoutFolder, noteMirror, scratchFolder } from './workspace';

export interface CheckoutRequest {
  runId: string;
  definition: Definition;
  /** A rerun's. */
  commit?: string;
  /** The commit of the last success, for `if_changed`. */
  since?: string;
}

export function githubAccess(site: Site, grantee: Grantee): GitHubAccess {
  return {
    token: publishingToken(grantsFor(site, grantee), site.env),
    apiUrl: site.env.GITHUB_API_URL || undefined,
  };
}

/** A repo's own schedule is judged again at the commit that is about to run. */
async function resolveAt(
  site: Site,
  adopted: Definition,
  url: string,
  mirror: string,
  commit: string,
): Promise<Definition | Verdict> {
  const { scope: name, tenant, id, schedule } = adopted;
  const { definitions, problems } = await recipeAt(site, { name, url, tenant }, mirror, commit);
  const current = definitions.find((definition) => definition.id === id);
  const own = problems.filter((problem) => (problem.schedule ?? (current ? '' : schedule.name)) === schedule.name);
  if (own.length > 0 || (!current && problems.length > 0)) {
    const causes = (own.length > 0 ? own : problems).slice(0, 5).map(describeProblem).join('\n');
    return { status: 'failed', reason: 'invalid_recipe', message: causes };
  }
  // A recipe lands whole or not at all, so a fault in another entry leaves this one as it was adopted.
  if (problems.length > 0) return adopted;
  if (current && (current.schedule.enabled || !schedule.enabled)) return current;
  return {
    status: 'skipped',
    reason: 'no_work',
    message: `The recipe at ${commit.slice(0, 12)} no longer has it enabled.`,
  };
}

async function unchangedStages(
  { schedule }: Definition,
  mirror: string,
  commit: string,
  since?: string,
): Promise<string[]> {
  const watching = schedule.stages.filter((stage) => stage.if_changed);
  const files = since && watching.length > 0 ? await changedFiles(mirror, since, commit) : undefined;
  if (!files) return [];
  return watching.filter((stage) => !matchesAny(stage.if_changed ?? [], files)).map(({ name }) => name);
}

export async function checkOut(
  site: Site,
  request: CheckoutRequest,
): Promise<Checkout | { commit: string | null; verdict: Verdict }> {
  const { home } = site;
  const { runId, definition: adopted } = request;
  const url = adopted.schedule.repo ?? '';
  try {
    const { mirror, branch, commit } = await updateMirror(mirrorsFolder(site), url, { wanted: request.commit });
    noteMirror(home, runId, mirror);
    const definition = adopted.owner.kind === 'repo' ? await resolveAt(site, adopted, url, mirror, commit) : adopted;
    if ('status' in definition) return { commit, verdict: definition };

    const { name, publish } = definition.schedule;
    const source = { url, commit, branch, mirror };
    const [unchanged, proposals] = await Promise.all([
      unchangedStages(definition, mirror, commit, request.since),
      // The notes only help the agent. Publishing asks again, and fails there if GitHub is still out of reach.
      publish &&
        Promise.race([
          readProposals({ url, name, github: githubAccess(site, granteeOf(definition)) }).catch(() => undefined),
          sleep(10 * SECOND, undefined, { ref: false }),
        ]),
      checkOutCommit({ ...source, folder: checkoutFolder(home, runId), scratch: scratchFolder(home, runId) }),
    ]);
    return { ...source, unchanged, proposals, definition: definition === adopted ? undefined : definition };
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    return { commit: null, verdict: { status: 'failed', reason: 'checkout_failed', message: error.message } };
  }
}
