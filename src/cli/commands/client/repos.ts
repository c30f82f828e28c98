import type { Repo } from '../../../model/fleet';
import { plural } from '../../../text/wording';
import { problemLines, type Reply } from '../../terminal/output';
import { indent, type Lines, paint, table } from '../../terminal/text';
import { NONE } from '../../../text/figures';
import { relativeTime, shortCommit } from '../../terminal/values';
import { automationTable, holdLines } from '../../views/automation';
import type { Matins } from '../../../client/matins';
import { connected, withHolds } from './connected';

function rejectionLines({ name, adoptedCommit, errors }: Repo): Lines {
  const standing = adoptedCommit
    ? `The schedules of ${shortCommit(adoptedCommit)} stay in force.`
    : 'Nothing fires until a good one is pushed.';
  return [`The newest recipe of ${name} was not adopted. ${standing}`, ...indent(problemLines(errors))];
}

async function answerSync(matins: Matins, repo: Repo): Promise<Reply> {
  if (repo.errors.length > 0) return { data: repo, lines: rejectionLines(repo), failed: true };
  const ids = new Set(repo.automations);
  const [listed, holds] = await withHolds(matins, matins.automations.list({ repo: repo.name }));
  const automations = listed.filter(({ id }) => ids.has(id));
  const heading = `${repo.name} is at ${shortCommit(repo.head)} on ${repo.branch ?? NONE}, with ${plural(ids.size, 'automation')}.`;
  const empty = 'Write matins.yaml at its root with `matins init`, and push it.';
  return {
    data: repo,
    lines: [heading, ...(ids.size > 0 ? automationTable(automations) : [empty]), ...holdLines(holds, automations)],
  };
}

export const addRepo = connected(
  'Cloning',
  async (matins, { url, name, tenant }: { url: string; name?: string; tenant?: string }) =>
    answerSync(matins, await matins.repos.add(url, { name, tenant })),
);

export const syncRepo = connected('Fetching', async (matins, { name }: { name: string }) =>
  answerSync(matins, await matins.repos.sync(name)),
);

export const removeRepo = connected('Removing', async (matins, { name }: { name: string }): Promise<Reply> => {
  const repo = await matins.repos.remove(name);
  return { data: repo, lines: [`Removed ${repo.name}. Its automations are disabled, and their records stay.`] };
});

export const listRepos = connected('Listing', async (matins): Promise<Reply> => {
  const repos = await matins.repos.list();
  if (repos.length === 0) return { data: repos, lines: ['No repos yet. Follow one with `matins repo add <url>`.'] };
  const rows = table(repos, {
    name: ({ name }) => name,
    recipe: ({ errors, head }) =>
      errors.length > 0 ? paint('red', 'rejected') : head ? paint('green', 'adopted') : NONE,
    automations: ({ automations }) => String(automations.length),
    'in force': ({ adoptedCommit, adoptedAt }) =>
      shortCommit(adoptedCommit) + (adoptedAt ? `, ${relativeTime(adoptedAt)}` : ''),
    branch: ({ branch }) => branch ?? NONE,
    tenant: ({ tenant }) => tenant ?? NONE,
    url: ({ url }) => url,
  });
  const rejections = repos.flatMap((repo) => (repo.errors.length > 0 ? ['', ...rejectionLines(repo)] : []));
  return { data: repos, lines: [...rows, ...rejections] };
});
