import { withoutCredentials } from '../../activities/git/git';
import { remoteHead } from '../../activities/git/mirror';
import { mapPooled } from '../client/pool';
import { findOnPath } from '../host/programs';
import { type Check, ok, problem, warning } from './check';

export function checkGit(): Check {
  const git = findOnPath('git');
  return git ? ok('git', git) : problem('git', 'git is not on PATH.', 'Install git.');
}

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
