import { existsSync } from 'node:fs';
import type { Proposals, PublishRequest, PublishResult } from '../../src/protocol/publish';
import { nextStep, type Proposal, type PullRequest, type Situation, type Step } from '../../src/publish/decide';
import { gitHubRepo } from '../../src/publish/host';
import { pathViolation } from '../../src/publish/paths';
import { PublishRefused } from '../../src/publish/refusal';
import { body, checkStatement, commitMessage, proposalNotes, title } from '../../src/publish/text';
import { changeRepo, readOmissions } from '../git/change';
import { differingPaths } from '../git/diff';
import type { Remote } from '../git/git';
import { isAncestor } from '../git/repo';
import { createCommit, identifyPatch, pushIfUnmoved, readTip, refuseDefaultBranch, type Branch } from './branch';
import { connectGitHub, type GitHub } from './github';

export { GitHubRateLimited } from './github';
export { PublishRefused };

export interface GitHubAccess {
  token?: string;
  /** The API of the host that the token is for; github.com's by default. */
  apiUrl?: string;
}

type Finish = Extract<Step, { action: 'finish' }>;

/** Two suffice unless the remote changes meanwhile. */
const MAX_STEPS = 5;

const branchName = (automationName: string): string => `matins/${automationName}`;

/**
 * Offers a captured change on the automation's branch and, on GitHub, as its one pull request.
 * `scratch` is the folder that `captureChange` was given. Safe to repeat from any point.
 */
export async function publishChange(
  request: PublishRequest & { scratch: string; github?: GitHubAccess },
): Promise<PublishResult> {
  const { change, commit: base, checkedBy } = request;
  const name = branchName(request.name);
  const repo = changeRepo(request.scratch, change.tree);
  await refuseUnfit(request, repo);
  if (request.rehearsal) {
    const message = `A rehearsal: the change is fit for ${name}, and nothing was pushed. ${checkStatement(checkedBy)}`;
    const nowhere = { url: null, commit: null, pullRequest: null };
    return { outcome: 'rehearsed', branch: name, tree: change.tree, checkedBy, message, ...nowhere };
  }

  const { remote, github } = await connect(request);
  const branch = { name, remote, repo };
  const patch = await identifyPatch(repo, base, change.tree);
  const proposal: Proposal = { run: request.runId, patch, tree: change.tree, base, checkedBy };

  for (let steps = 0; steps < MAX_STEPS; steps++) {
    const situation = await observe(branch, base, github);
    const step = nextStep(proposal, situation);
    if (step.action === 'finish') return result(request, step);
    if (step.action === 'push') {
      const stamp = { ...proposal, outcome: step.outcome };
      await pushIfUnmoved(
        branch,
        await createCommit(repo, stamp, commitMessage(request, stamp)),
        situation.tip?.commit,
      );
    } else if (github) {
      const { offer, pullRequest: open } = step;
      const text = { title: title(request), body: body(request, offer) };
      const pullRequest = open
        ? await github.update(open.number, {
            ...text,
            ...(open.base !== request.baseBranch && { base: request.baseBranch }),
          })
        : await github.open({ ...text, head: name, base: request.baseBranch, draft: request.options.draft ?? false });
      if (pullRequest) return result(request, { action: 'finish', outcome: offer.stamp.outcome, offer, pullRequest });
    }
  }
  throw new Error(`${name} or its pull request kept changing while Matins was publishing to it`);
}

async function refuseUnfit({ name, baseBranch, commit, change, options }: PublishRequest, repo: string): Promise<void> {
  refuseDefaultBranch(branchName(name), baseBranch);
  const kept = 'Nothing was pushed; `matins diff` has the work.';
  // First, because the next message names files and a name may hold the secret.
  if (change.holdsSecret) throw new PublishRefused(`The change contains a secret that was granted to the run. ${kept}`);
  if (!existsSync(repo)) throw new PublishRefused(`The run's saved change is gone from this host. ${kept}`);
  const omissions = readOmissions(repo);
  if (omissions) throw new PublishRefused(`${omissions} Nothing was pushed; \`matins diff\` has the rest.`);
  const violation = pathViolation(await differingPaths(repo, commit, change.tree), options);
  if (violation) throw new PublishRefused(`${violation} ${kept}`);
}

async function connect({
  url,
  automation,
  github: { token, apiUrl } = {},
}: PublishRequest & { github?: GitHubAccess }): Promise<{ remote: Remote; github?: GitHub }> {
  const hosted = gitHubRepo(url, apiUrl);
  if (!hosted) return { remote: { url } };
  token = token?.trim();
  if (!token) {
    throw new PublishRefused(
      `A pull request in ${hosted.owner}/${hosted.repo} needs a token. Set GITHUB_TOKEN for the worker, ` +
        `or run \`matins secret set MATINS_GITHUB_TOKEN --repo ${automation.split('/')[0]}\`.`,
    );
  }
  const { httpUrl } = hosted;
  const remote = httpUrl ? { url: httpUrl, login: { origin: new URL(httpUrl).origin, token } } : { url };
  return { remote, github: await connectGitHub(hosted, token) };
}

async function observe(branch: Branch, base: string, github: GitHub | undefined): Promise<Situation> {
  const tip = await readTip(branch, base);
  if (!github) return { tip };
  const pullRequests = await github.pullRequests(branch.name);
  for (const [index, pullRequest] of pullRequests.entries()) {
    const matters = pullRequest.state === 'closed' || (pullRequest.state === 'merged' && index === 0);
    if (matters && pullRequest.described?.commit !== pullRequest.head) {
      pullRequest.headStamp = await github.stampOf(pullRequest.head);
    }
  }
  const [newest] = pullRequests;
  const mergedSince =
    newest?.state === 'merged' && !(await isAncestor(branch.repo, newest.mergeCommit ?? newest.head, base));
  return { tip, pullRequests, justMerged: mergedSince ? newest : undefined };
}

function result(request: PublishRequest, { outcome, offer, pullRequest }: Finish): PublishResult {
  const branch = branchName(request.name);
  const tree = offer?.stamp.tree ?? request.change.tree;
  const checkedBy = offer && tree !== request.change.tree ? offer.stamp.checkedBy : request.checkedBy;
  return {
    outcome,
    url: pullRequest?.url ?? null,
    branch,
    commit: offer?.commit ?? null,
    tree,
    checkedBy,
    pullRequest: pullRequest?.number ?? null,
    message: `${headline(outcome, branch, pullRequest)}${offer ? ` ${checkStatement(checkedBy)}` : ''}`,
  };
}

function headline(outcome: Finish['outcome'], branch: string, pullRequest: PullRequest | undefined): string {
  const place = pullRequest ? `pull request #${pullRequest.number}` : `the branch ${branch}`;
  switch (outcome) {
    case 'opened':
      return `${pullRequest ? 'Opened' : 'Pushed'} ${place}.`;
    case 'updated':
      return `Updated ${place}.`;
    case 'unchanged':
      return `Nothing was pushed, because ${place} has the same patch.`;
    case 'rejected':
      return `Nothing was pushed, because ${place} had the same patch and was closed without merging.`;
    case 'human_edited':
      return (
        `Nothing was pushed, because ${branch} has someone else's commit. ` +
        `Publishing resumes once ${place} is merged or ${pullRequest ? 'closed' : 'deleted'}.`
      );
  }
}

/** The automation's pull requests. None on a remote other than GitHub, or without a token. */
export async function readProposals(request: { url: string; name: string; github?: GitHubAccess }): Promise<Proposals> {
  const token = request.github?.token?.trim();
  const hosted = token ? gitHubRepo(request.url, request.github?.apiUrl) : undefined;
  const listed =
    token && hosted ? await (await connectGitHub(hosted, token)).pullRequests(branchName(request.name)) : [];
  return { notes: proposalNotes(listed), pullRequests: listed.map(({ number, state }) => ({ number, state })) };
}
