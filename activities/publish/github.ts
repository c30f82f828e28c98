import { createHash } from 'node:crypto';
import type { Octokit } from '@octokit/core';
import type { PaginateInterface } from '@octokit/plugin-paginate-rest';
import type { PullRequest } from '../../src/publish/decide';
import type { GitHubRepo } from '../../src/publish/host';
import { PublishRefused } from '../../src/publish/refusal';
import { readComment, readTrailer, type Stamp } from '../../src/publish/stamp';

/** GitHub asked for a longer wait than is worth holding a worker for. */
export class GitHubRateLimited extends Error {
  override name = 'GitHubRateLimited';
  constructor(readonly retryAfterMs: number) {
    super(`GitHub's rate limit is used up for another ${Math.ceil(retryAfterMs / 1000)} s`);
  }
}

export interface PullRequestText {
  title: string;
  body: string;
}

/** All that Matins does with GitHub's API. It has no way to merge or to post a status. */
export interface GitHub {
  /** Those from this repo's own branch, newest first. */
  pullRequests(branch: string): Promise<PullRequest[]>;
  stampOf(commit: string): Promise<Stamp | undefined>;
  /** Undefined when the branch has an open pull request already. */
  open(fields: PullRequestText & { head: string; base: string; draft: boolean }): Promise<PullRequest | undefined>;
  update(number: number, fields: PullRequestText & { base?: string }): Promise<PullRequest>;
}

interface PullRequestData {
  number: number;
  html_url: string;
  state: string;
  title: string;
  body: string | null;
  merged_at: string | null;
  merge_commit_sha: string | null;
  head: { sha: string };
  base: { ref: string };
}

interface ApiError extends Error {
  status?: number;
  response?: { headers: Record<string, string | undefined> };
}

const REQUEST_TIMEOUT_MS = 30_000;
const LONGEST_WAIT_SECONDS = 20;
const PERMANENT_STATUSES = [400, 401, 403, 404, 410, 422, 451];
const PERMISSIONS = 'The token needs write access to the contents and pull requests of this repo.';
const REMEDIES: Record<number, string> = {
  401: 'GITHUB_TOKEN is wrong or has expired.',
  403: PERMISSIONS,
  404: PERMISSIONS,
};

async function createClient(apiUrl: string, token: string): Promise<Octokit & { paginate: PaginateInterface }> {
  const [core, { paginateRest }, { retry }, { throttling }] = await Promise.all([
    import('@octokit/core'),
    import('@octokit/plugin-paginate-rest'),
    import('@octokit/plugin-retry'),
    import('@octokit/plugin-throttling'),
  ]);
  const waitIfShort = (seconds: number, _request: unknown, _client: unknown, retries: number): boolean =>
    seconds <= LONGEST_WAIT_SECONDS && retries < 2;
  const octokit = new (core.Octokit.plugin(paginateRest, retry, throttling))({
    auth: token,
    baseUrl: apiUrl,
    userAgent: 'matins',
    retry: { retries: 2, doNotRetry: [...PERMANENT_STATUSES, 429] },
    // GitHub counts by token, so writes are paced by token.
    throttle: {
      id: createHash('sha256').update(token).digest('hex'),
      onRateLimit: waitIfShort,
      onSecondaryRateLimit: waitIfShort,
    },
    request: {
      fetch: async (url: string, init: RequestInit) => {
        const response = await fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
        // Octokit takes a body that breaks off for an empty one, which would read as "no pull requests".
        await response.clone().arrayBuffer();
        return response;
      },
    },
  });
  // A Link header can name any host. A redirect can too, but there fetch drops the token itself.
  octokit.hook.before('request', ({ url }) => {
    const { origin } = new URL(url, apiUrl);
    if (origin === new URL(apiUrl).origin) return;
    throw new PublishRefused(`${apiUrl} points to ${origin} for its next page. Check GITHUB_API_URL.`);
  });
  return octokit;
}

/** Sorts a failure into passing or permanent, and leaves Octokit's copy of the request behind. */
function explain(error: ApiError, attempt: string): Error {
  if (error instanceof PublishRefused) return error;
  const { status = 500, response } = error;
  const headers = response?.headers ?? {};
  const exhausted = headers['x-ratelimit-remaining'] === '0';
  if (
    status === 429 ||
    (status === 403 && (exhausted || headers['retry-after'] || /rate limit/i.test(error.message)))
  ) {
    const untilResetMs = exhausted ? Number(headers['x-ratelimit-reset']) * 1000 - Date.now() : 0;
    return new GitHubRateLimited(Math.max(Number(headers['retry-after']) * 1000 || untilResetMs || 60_000, 1000));
  }
  const cause = `${response ? `GitHub answered ${status}` : 'GitHub did not answer'}: ${error.message.slice(0, 400)}`;
  const message = `Could not ${attempt}. ${cause}. ${REMEDIES[status] ?? ''}`.trim();
  return PERMANENT_STATUSES.includes(status) ? new PublishRefused(message) : new Error(message);
}

function toPullRequest(data: PullRequestData): PullRequest {
  return {
    number: data.number,
    url: data.html_url,
    state: data.state === 'open' ? 'open' : data.merged_at ? 'merged' : 'closed',
    title: data.title,
    body: data.body ?? '',
    base: data.base.ref,
    head: data.head.sha,
    mergeCommit: data.merge_commit_sha,
    described: readComment(data.body ?? ''),
  };
}

export async function connectGitHub({ apiUrl, ...asWritten }: GitHubRepo, token: string): Promise<GitHub> {
  const octokit = await createClient(apiUrl, token);
  const failed =
    (attempt: string) =>
    (error: ApiError): never => {
      throw explain(error, `${attempt} ${asWritten.owner}/${asWritten.repo}`);
    };
  // A repo that was renamed or moved still answers at its old address, but the head filter needs its present owner.
  const { data: found } = await octokit
    .request('GET /repos/{owner}/{repo}', { owner: asWritten.owner, repo: asWritten.repo })
    .catch(failed('find'));
  const place = { owner: found.owner.login, repo: found.name };

  return {
    async pullRequests(branch) {
      const query = { ...place, head: `${place.owner}:${branch}`, state: 'all', per_page: 100 } as const;
      const listed = await octokit
        .paginate('GET /repos/{owner}/{repo}/pulls', query)
        .catch(failed('list the pull requests of'));
      return listed
        .filter(({ head }) => head.ref === branch && head.repo?.id === found.id)
        .map(toPullRequest)
        .sort((a, b) => b.number - a.number);
    },
    stampOf: (commit) =>
      octokit.request('GET /repos/{owner}/{repo}/git/commits/{commit_sha}', { ...place, commit_sha: commit }).then(
        ({ data }) => readTrailer(data.message),
        (error: ApiError) => (error.status === 404 ? undefined : failed('read a commit of')(error)),
      ),
    open: (fields) =>
      octokit.request('POST /repos/{owner}/{repo}/pulls', { ...place, ...fields }).then(
        ({ data }) => toPullRequest(data),
        (error: ApiError) =>
          error.status === 422 && error.message.includes('already exists')
            ? undefined
            : failed('open a pull request in')(error),
      ),
    update: (number, fields) =>
      octokit
        .request('PATCH /repos/{owner}/{repo}/pulls/{pull_number}', { ...place, pull_number: number, ...fields })
        .then(({ data }) => toPullRequest(data), failed(`update pull request ${number} of`)),
  };
}
