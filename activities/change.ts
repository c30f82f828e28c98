import { randomUUID } from 'node:crypto';
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { ApplicationFailure } from '@temporalio/activity';
import { patchFile } from '../src/host/run-files';
import { MINUTE } from '../src/protocol/duration';
import type { Grantee, Keyholder, Source } from '../src/protocol/host';
import type { Change, PublishRequest, PublishResult } from '../src/protocol/publish';
import { githubAccess } from './checkout';
import { passedEnvironment, sandboxWith } from './environment';
import { captureChange, snapshot as snapshotTree } from './git/change';
import { GitError } from './git/git';
import type { Contained, Workspace } from './git/snapshot';
import { GitHubRateLimited, publishChange, PublishRefused } from './publish/publish';
import { permanent, secretsOf, type Site } from './site';
import { checkoutFolder, scratchFolder } from './workspace';

type Base = Pick<Source, 'commit' | 'mirror'>;

/** Runs the runner's own git commands as a stage would be run, since a stage may have booby-trapped the checkout. */
function containedIn(site: Site, runId: string, mirror: string, secrets: string[]): Contained {
  const cwd = checkoutFolder(site.home, runId);
  return async (argv, writable) => {
    const folder = site.home.work(runId, 'chores', randomUUID());
    const mounts = [{ path: join(mirror, 'objects') }, ...[cwd, ...writable].map((path) => ({ path, writable: true }))];
    const result = await site.supervisor.run({
      runId,
      stateFolder: folder,
      argv,
      cwd,
      env: passedEnvironment(site),
      sandbox: await sandboxWith(site, mounts, false),
      secrets,
      logFile: join(folder, 'log'),
      outputFile: join(folder, 'output'),
      logLimitBytes: 1024 * 1024,
      notBefore: 0,
      timeoutMs: 10 * MINUTE,
    });
    if (result.kind === 'exited') return { exitCode: result.exitCode, output: result.tail };
    throw new Error(
      result.kind === 'refused' ? result.message : 'The supervisor died while the change was being read.',
    );
  };
}

function workingTree(site: Site, runId: string, base: Base, secrets: string[]): Workspace {
  const { home } = site;
  const contained = containedIn(site, runId, base.mirror, secrets);
  return { ...base, folder: checkoutFolder(home, runId), scratch: scratchFolder(home, runId), contained };
}

function gitFaultsArePermanent(error: unknown): never {
  throw error instanceof GitError ? permanent(error) : error;
}

export const snapshot = (site: Site, runId: string, base: Base): Promise<string> =>
  snapshotTree(workingTree(site, runId, base, [])).catch(gitFaultsArePermanent);

export async function keepChange(site: Site, runId: string, keyholder: Keyholder, base: Base): Promise<Change | null> {
  const secrets = secretsOf(site, keyholder).masked;
  mkdirSync(site.home.kept(runId), { recursive: true, mode: 0o700 });
  const request = { ...workingTree(site, runId, base, secrets), secrets, patchFile: patchFile(site.home, runId) };
  return captureChange(request).catch(gitFaultsArePermanent);
}

export async function publish(site: Site, request: PublishRequest, grantee: Grantee): Promise<PublishResult> {
  try {
    const scratch = scratchFolder(site.home, request.runId);
    return await publishChange({ ...request, scratch, github: githubAccess(site, grantee) });
  } catch (error) {
    if (error instanceof GitHubRateLimited) {
      throw ApplicationFailure.create({ message: error.message, nextRetryDelay: error.retryAfterMs });
    }
    throw error instanceof PublishRefused ? permanent(error) : error;
  }
}
