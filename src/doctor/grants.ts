import type { Home } from '../host/home';
import { grantsFor, publishingToken } from '../host/secrets';
import type { Settings } from '../host/settings';
import type { Automation } from '../model/automation';
import { granteeOf } from '../protocol/host';
import { gitHubRepo } from '../publish/host';
import { someOf } from '../text/wording';
import { type Check, fromMessage, ok, problem } from './check';

/** The worker's own environment. */
export interface Surroundings {
  home: Home;
  settings: Settings;
  env: NodeJS.ProcessEnv;
}

/** Without an automation, those of the operator's own that have no repo. */
function readGrants(site: Surroundings, automation?: Automation): { grants: Record<string, string>; fault?: string } {
  try {
    return { grants: grantsFor(site, automation ? granteeOf(automation) : { scope: 'local', repoOwned: false }) };
  } catch (error) {
    return { grants: {}, fault: (error as Error).message };
  }
}

/** Grants that cannot be read count as none, and `checkSecrets` says why. */
export const grantsOf = (site: Surroundings, automation?: Automation): Record<string, string> =>
  readGrants(site, automation).grants;

export function checkSecrets(site: Surroundings, automations: Automation[]): Check[] {
  const faults = new Set([undefined, ...automations].flatMap((automation) => readGrants(site, automation).fault ?? []));
  if (faults.size > 0) {
    return [...faults].map((fault) =>
      problem('secrets', `A secret cannot be read: ${fault}.`, "Make it readable by the worker's user, or remove it."),
    );
  }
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
