import { devNull } from 'node:os';
import { credentialOf, prepareAgent } from '../../activities/agents/launch';
import { withoutCredentials } from '../../activities/git/git';
import { remoteHead } from '../../activities/git/mirror';
import { mapPooled } from '../client/pool';
import type { Home } from '../host/home';
import { findOnPath } from '../host/programs';
import { grantsFor, publishingToken } from '../host/secrets';
import type { Settings } from '../host/settings';
import type { Automation } from '../model/automation';
import { AGENT_NAMES, type AgentName } from '../protocol/definition';
import { granteeOf } from '../protocol/host';
import { gitHubRepo } from '../publish/host';
import { someOf } from '../text/wording';
import { type Check, fromMessage, ok, problem, warning } from './check';

/** The worker's own environment. */
export interface Surroundings {
  home: Home;
  settings: Settings;
  env: NodeJS.ProcessEnv;
}

const grantsOf = (site: Surroundings, automation: Automation): Record<string, string> =>
  grantsFor(site, granteeOf(automation));

export function checkRemotes(urls: string[]): Promise<Check[]> {
  return mapPooled([...new Set(urls)].sort(), async (url) => {
    const [name, shown] = ['git access', withoutCredentials(url)];
    try {
      const head = await remoteHead(url);
      return head ? ok(name, `${shown} is readable.`) : warning(name, `${shown} is empty.`, 'Push a first commit.');
    } catch (error) {
      return problem(
        name,
        (error as Error).message,
        `Make \`git ls-remote ${shown}\` work for this user, with no prompt.`,
      );
    }
  });
}

/** What a stage would be refused with, if it would be. */
async function obstacle(
  { env }: Surroundings,
  agent: AgentName,
  grants: Record<string, string>,
  model?: string,
): Promise<string | undefined> {
  if (findOnPath(agent, env.PATH ?? '') && credentialOf(agent, model, env, grants)) return undefined;
  // It refuses before it writes anything, so no place is needed.
  const answer = await prepareAgent({
    agent,
    model,
    workerEnv: env,
    grants,
    checkout: devNull,
    home: devNull,
    sandboxed: true,
  });
  return 'refused' in answer ? answer.message : undefined;
}

async function checkAgent(site: Surroundings, agent: AgentName, automations: Automation[]): Promise<Check[]> {
  const name = `agent ${agent}`;
  const works = [ok(name, 'It is on PATH and has a credential. The credential was not tried.')];
  const uses = await Promise.all(
    automations.flatMap((automation) =>
      automation.stages
        .filter((stage) => stage.agent === agent)
        .map(async ({ model }) => ({
          id: automation.id,
          message: await obstacle(site, agent, grantsOf(site, automation), model),
        })),
    ),
  );
  if (uses.length === 0) {
    const message = await obstacle(site, agent, grantsFor(site, { scope: 'local', repoOwned: false }));
    return message ? [fromMessage(name, 'unused', message)] : works;
  }
  const messages = [...new Set(uses.flatMap(({ message }) => message ?? []))];
  if (messages.length === 0) return works;
  return messages.map((message) => {
    const check = fromMessage(name, 'problem', message);
    const stopped = uses.filter((use) => use.message === message).map(({ id }) => id);
    return { ...check, detail: `${check.detail} This stops ${someOf([...new Set(stopped)])}.` };
  });
}

export const checkAgents = async (site: Surroundings, automations: Automation[]): Promise<Check[]> =>
  (await Promise.all(AGENT_NAMES.map((agent) => checkAgent(site, agent, automations)))).flat();

export function checkSecrets(site: Surroundings, automations: Automation[]): Check[] {
  const missing = automations.flatMap((automation) => {
    const wanted = [...new Set(automation.stages.flatMap(({ secrets = [] }) => secrets))];
    const grants = wanted.length > 0 ? grantsOf(site, automation) : {};
    return wanted
      .filter((secret) => !Object.hasOwn(grants, secret))
      .map((secret) =>
        problem(
          'secrets',
          `${automation.id} needs ${secret}.`,
          `Run \`matins secret set ${secret} --repo ${automation.scope}\`.`,
        ),
      );
  });
  return missing.length > 0 ? missing : [ok('secrets', 'No stage lacks a grant.')];
}

export function checkPublishing(site: Surroundings, automations: Automation[]): Check[] {
  let publishers: Automation[];
  try {
    publishers = automations.filter(({ publish, repo = '' }) => publish && gitHubRepo(repo, site.env.GITHUB_API_URL));
  } catch (error) {
    return [fromMessage('publishing', 'problem', (error as Error).message)];
  }
  if (publishers.length === 0) return [];
  const lacking = publishers.filter((automation) => !publishingToken(grantsOf(site, automation), site.env));
  const [first] = lacking;
  if (!first) return [ok('publishing', 'There is a token for pull requests. It was not tried.')];
  const detail = `No token for the pull requests of ${someOf(lacking.map(({ id }) => id))}.`;
  return [
    problem(
      'publishing',
      detail,
      `Run \`matins secret set MATINS_GITHUB_TOKEN --repo ${first.scope}\`, or set GITHUB_TOKEN for the worker.`,
    ),
  ];
}
