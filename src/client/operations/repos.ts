import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { z } from 'zod';
import { type Repo, repoSchema } from '../../model/fleet';
import { MINUTE, SECOND } from '../../protocol/duration';
import { attributePairs, QUEUES, repositoryId } from '../../protocol/names';
import { MatinsError, refusal } from '../../protocol/problems';
import { newRepo, REPOSITORY_MESSAGES as MESSAGES } from '../../protocol/repository';
import { normalizeRepoUrl, repoShortName } from '../../recipe/repo-name';
import { type Context, describe, update, within } from '../context';
import { operation, text } from '../operation';
import { awaitListed, listLiving, where } from '../visibility';
import { requireWorker } from '../workers';

/** A first sync clones the repo. */
const SYNC_TIMEOUT_MS = 30 * MINUTE;

const name = text.toLowerCase().describe("The repo's short name.");

export async function readRepo(context: Context, repoName: string): Promise<Repo | undefined> {
  const found = await describe(context, repositoryId(repoName));
  return found?.status.name === 'RUNNING' ? (found.memo?.repo as Repo) : undefined;
}

async function requireRepo(context: Context, repoName: string): Promise<void> {
  if (!(await readRepo(context, repoName)))
    throw refusal('not_found', `There is no repo "${repoName}". See \`matins repo list\`.`);
}

async function allRepos(context: Context, repoName?: string): Promise<Repo[]> {
  const rows = await listLiving<{ repo: Repo }>(context, 'repository', [where.is('repo', repoName)]);
  return rows.map(({ memo }) => memo.repo);
}

async function ask(context: Context, repoName: string, message: string, argument?: unknown): Promise<Repo> {
  await requireWorker(context);
  const repo = await update<Repo>(context, repositoryId(repoName), message, argument, SYNC_TIMEOUT_MS);
  const expected = message === MESSAGES.remove ? undefined : JSON.stringify(repo);
  await awaitListed(async () => JSON.stringify((await allRepos(context, repoName))[0]) === expected);
  return repo;
}

export const addRepo = operation({
  summary: "Follow a repo's recipe. If the recipe is invalid the repo is still added, and `errors` says why.",
  route: { method: 'POST', path: '/repos' },
  input: z.strictObject({
    url: z.string().trim().min(1).max(2000),
    name: name
      .regex(/^(?!local$)[a-z0-9][a-z0-9._-]{0,62}$/, 'Use letters, digits, ".", "_" and "-", and not "local".')
      .optional(),
    tenant: text.optional().describe("Overrides the recipe's own."),
  }),
  output: repoSchema,
  async handler(context, input) {
    const url = normalizeRepoUrl(input.url, process.cwd());
    const repo = newRepo({ name: input.name ?? repoShortName(url), url, tenant: input.tenant });
    await requireWorker(context);
    try {
      await within(context, 10 * SECOND, () =>
        context.temporal.workflow.start('repository', {
          workflowId: repositoryId(repo.name),
          taskQueue: QUEUES.main,
          args: [{ version: 1, repo }],
          memo: { repo },
          staticSummary: `Recipe of \`${repo.name}\``,
          typedSearchAttributes: attributePairs({ repo: repo.name }),
        }),
      );
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      const existing = await readRepo(context, repo.name);
      if (existing?.url === url)
        return ask(context, repo.name, MESSAGES.change, { tenant: input.tenant ?? existing.tenant });
      throw refusal(
        'already_exists',
        `The name "${repo.name}" is taken by ${existing?.url}. Give another with --name.`,
        'name',
      );
    }
    const synced = await ask(context, repo.name, MESSAGES.sync);
    if (synced.head !== null || synced.errors.length === 0) return synced;
    await ask(context, repo.name, MESSAGES.remove);
    throw new MatinsError(synced.errors);
  },
});

export const syncRepo = operation({
  summary: "Read a repo's recipe now, and wait for the result.",
  route: { method: 'POST', path: '/repos/{name}/sync' },
  input: z.strictObject({ name }),
  output: repoSchema,
  async handler(context, input) {
    await requireRepo(context, input.name);
    return ask(context, input.name, MESSAGES.sync);
  },
});

export const notifyPush = operation({
  summary: 'Tell a repo that it was pushed to, without waiting for the sync.',
  input: z.strictObject({ name }),
  output: z.object({ name: z.string() }),
  async handler(context, input) {
    await requireRepo(context, input.name);
    await within(context, 10 * SECOND, () =>
      context.temporal.workflow.getHandle(repositoryId(input.name)).signal(MESSAGES.sync),
    );
    return input;
  },
});

export const removeRepo = operation({
  summary: 'Stop following a repo. Its automations are disabled, and their records stay.',
  route: { method: 'DELETE', path: '/repos/{name}' },
  input: z.strictObject({ name }),
  output: repoSchema,
  async handler(context, input) {
    await requireRepo(context, input.name);
    return ask(context, input.name, MESSAGES.remove);
  },
});

export const listRepos = operation({
  summary: 'List the repos that are followed, with the errors of any recipe that was rejected.',
  route: { method: 'GET', path: '/repos' },
  input: z.strictObject({}),
  output: z.array(repoSchema),
  handler: (context) => allRepos(context),
});
