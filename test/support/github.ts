// A stand-in for GitHub Enterprise on loopback: the documented REST calls for pull requests, over real bare repos.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { tempFolder } from './folders';
import { createRemote, type Files } from './git';

export interface LoggedRequest {
  /** Such as `POST /api/v3/repos/acme/api/pulls` or `POST /acme/api.git/git-receive-pack`, with any query. */
  line: string;
  authorization?: string;
}

export interface Reply {
  status: number;
  headers?: Record<string, string>;
  body?: unknown;
}

/** The requests of one publish, to pass to `hold` or `fail`. */
export const STEPS = {
  findRepo: /^GET \/api\/v3\/repos\/[^/]+\/[^/]+$/,
  listPulls: /^GET .*\/pulls\?/,
  startPush: /service=git-receive-pack/,
  push: /^POST .*\/git-receive-pack$/,
  openPull: /^POST .*\/pulls$/,
  updatePull: /^PATCH .*\/pulls\/\d+$/,
};

export function primaryRateLimit(seconds: number): Reply {
  const reset = String(Math.floor(Date.now() / 1000) + seconds);
  const headers = { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset };
  return { status: 403, headers, body: { message: 'API rate limit exceeded for user ID 1.' } };
}

export function secondaryRateLimit(seconds: number): Reply {
  const body = { message: 'You have exceeded a secondary rate limit.' };
  return { status: 403, headers: { 'retry-after': String(seconds) }, body };
}

const NOT_FOUND = { status: 404, body: { message: 'Not Found' } };
const invalid = (message: string) => ({
  status: 422,
  body: { message: 'Validation Failed', errors: [{ resource: 'PullRequest', code: 'custom', message }] },
});

function signal() {
  let fire!: () => void;
  return { fired: new Promise<void>((resolve) => (fire = resolve)), fire };
}

function hostRepo(origin: string, root: string, id: number, owner: string, name: string, files: Files, branch: string) {
  mkdirSync(join(root, owner), { recursive: true });
  const bare = createRemote(files, { name, branch, folder: join(root, owner) });
  const summary = { id, name, full_name: `${owner}/${name}`, owner: { login: owner } };
  const pulls = [];

  /** An open pull request follows its branch; a finished one keeps its last commit. */
  function refreshed() {
    for (const pull of pulls.filter(({ state, head }) => state === 'open' && head.repo?.id === id)) {
      if (!bare.branches().includes(pull.head.ref)) pull.state = 'closed';
      else pull.head.sha = bare.head(`refs/heads/${pull.head.ref}`);
    }
    return pulls;
  }

  function addPull({ title, body = null, head, base = branch, draft = false }, from = summary) {
    const number = pulls.length + 1;
    const sha = bare.head(from === summary ? `refs/heads/${head}` : 'HEAD');
    const sides = {
      head: { label: `${from.owner.login}:${head}`, ref: head, sha, repo: from },
      base: { label: `${owner}:${base}`, ref: base, repo: summary },
    };
    const unmerged = { state: 'open', merged_at: null, merge_commit_sha: null };
    pulls.push({
      number,
      html_url: `${origin}/${owner}/${name}/pull/${number}`,
      title,
      body,
      draft,
      ...unmerged,
      ...sides,
    });
    return pulls.at(-1);
  }

  function close(number: number, { deleteBranch = false } = {}) {
    const pull = refreshed()[number - 1];
    pull.state = 'closed';
    if (deleteBranch) bare.git('update-ref', '-d', `refs/heads/${pull.head.ref}`);
    return pull;
  }

  return {
    ...bare,
    url: `${origin}/${owner}/${name}.git`,
    /** The bare repo. */
    folder: bare.url,
    summary,
    /** A private repo wants the token for fetching too. */
    private: false,
    /** Oldest first, in the API's form. */
    pulls: refreshed,
    addPull,
    close,
    /** Squashes, as a person would. */
    merge(number: number, options?: { deleteBranch?: boolean }) {
      const pull = close(number, options);
      const tree = bare.git('merge-tree', '--write-tree', pull.base.ref, pull.head.sha);
      pull.merge_commit_sha = bare.git('commit-tree', '-p', pull.base.ref, '-m', `Merge ${number}`, tree);
      pull.merged_at = new Date().toISOString();
      bare.git('update-ref', `refs/heads/${pull.base.ref}`, pull.merge_commit_sha);
    },
  };
}

export type HostedRepo = ReturnType<typeof hostRepo>;

function listPulls(repo: HostedRepo, url: URL, pageLimit: number): Reply {
  const { state = 'open', head, page = '1', per_page = '30' } = Object.fromEntries(url.searchParams);
  const size = Math.min(Number(per_page), pageLimit);
  const found = repo
    .pulls()
    .filter((pull) => (state === 'all' || pull.state === state) && (!head?.includes(':') || pull.head.label === head))
    .reverse();
  const end = Number(page) * size;
  url.searchParams.set('page', String(Number(page) + 1));
  const headers = end < found.length ? { link: `<${url.href}>; rel="next"` } : undefined;
  return { status: 200, headers, body: found.slice(end - size, end) };
}

function writePull(repo: HostedRepo, fields, number?: number): Reply {
  if (fields.title?.length > 256) return invalid('title is too long (maximum is 256 characters)');
  if (fields.body?.length > 65_536) return invalid('body is too long (maximum is 65536 characters)');
  if (number) {
    const pull = repo.pulls()[number - 1];
    if (!pull) return NOT_FOUND;
    const { base = pull.base.ref, ...rest } = fields;
    return { status: 200, body: Object.assign(pull, rest, { base: { ...pull.base, ref: base } }) };
  }
  const { head, base, title } = fields;
  if (!title || ![head, base].every((ref) => repo.branches().includes(ref)))
    return invalid('invalid title, head or base');
  const twins = repo.pulls().filter((pull) => pull.head.repo === repo.summary && pull.head.ref === head);
  if (twins.some((pull) => pull.state === 'open' && pull.base.ref === base)) {
    return invalid(`A pull request already exists for ${repo.summary.owner.login}:${head}.`);
  }
  if (!repo.git('rev-list', `${base}..${head}`)) return invalid(`No commits between ${base} and ${head}`);
  return { status: 201, body: repo.addPull(fields) };
}

async function serveGit(root: string, request, url: URL, input: Uint8Array): Promise<Reply> {
  const backend = spawn('git', ['http-backend'], {
    stdio: ['pipe', 'pipe', 'ignore'],
    env: {
      PATH: process.env.PATH,
      GIT_PROJECT_ROOT: root,
      GIT_HTTP_EXPORT_ALL: '1',
      REMOTE_USER: 'token',
      REQUEST_METHOD: request.method,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      CONTENT_TYPE: request.headers['content-type'],
      HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
      HTTP_GIT_PROTOCOL: request.headers['git-protocol'],
    },
  });
  backend.stdin.on('error', () => {}).end(input);
  const output = await buffer(backend.stdout);
  const split = output.indexOf('\r\n\r\n');
  const lines = output.toString('latin1', 0, split).split('\r\n');
  const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
  return { status: parseInt(Status), headers, body: output.subarray(split + 4) };
}

export type GitHubStandIn = Awaited<ReturnType<typeof startGitHub>>;

/** `pageLimit` caps a page of a list, as GitHub does at 100. */
export async function startGitHub({ pageLimit = 100 } = {}) {
  const root = tempFolder();
  const token = `fake-token-${randomUUID()}`;
  const repos = new Map<string, HostedRepo>();
  const requests: LoggedRequest[] = [];
  const refUpdates: { repo: string; ref: string; from: string; to: string }[] = [];
  const traps: { match: RegExp; spring: (serve: () => Promise<Reply>) => Promise<Reply | undefined> }[] = [];

  function serveApi(method: string, url: URL, input: string): Reply {
    const [, fullName, rest] = /^\/api\/v3\/repos\/([^/]+\/[^/]+)(.*)$/.exec(url.pathname) ?? [];
    const repo = repos.get(fullName?.toLowerCase());
    if (!repo) return NOT_FOUND;
    const [, route, id] = /^(.*?)(?:\/([0-9a-f]+))?$/.exec(`${method} ${rest}`)!;
    if (route === 'GET ') {
      return { status: 200, body: { ...repo.summary, default_branch: repo.git('symbolic-ref', '--short', 'HEAD') } };
    }
    if (route === 'GET /pulls' && !id) return listPulls(repo, url, pageLimit);
    if (route === 'POST /pulls' && !id) return writePull(repo, JSON.parse(input));
    if (route === 'PATCH /pulls' && id) return writePull(repo, JSON.parse(input), Number(id));
    if (route === 'GET /git/commits')
      return { status: 200, body: { sha: id, message: repo.git('log', '-1', '--format=%B', id) } };
    return NOT_FOUND;
  }

  async function answer(request): Promise<Reply | undefined> {
    const input = await buffer(request);
    const url = new URL(request.url, origin);
    const line = `${request.method} ${request.url}`;
    const { authorization } = request.headers;
    requests.push({ line, authorization });

    const isApi = url.pathname.startsWith('/api/');
    const [scheme, credential = ''] = authorization?.split(' ') ?? [];
    const offered = scheme === 'Basic' ? atob(credential).split(':')[1] : credential;
    const fullName = /^\/(.+?)\.git\//.exec(url.pathname)?.[1] ?? '';
    if (
      offered !== token &&
      (isApi || line.includes('git-receive-pack') || repos.get(fullName.toLowerCase())?.private)
    ) {
      return {
        status: 401,
        headers: { 'www-authenticate': 'Basic realm="GitHub"' },
        body: { message: 'Bad credentials' },
      };
    }

    const serve = async () => {
      if (isApi) return serveApi(request.method, url, input.toString());
      const commands = STEPS.push.test(line) ? input.toString('latin1').split('0000PACK')[0] : '';
      for (const [, from, to, ref] of commands.matchAll(/([0-9a-f]{40}) ([0-9a-f]{40}) (refs\/[!-~]+)/g)) {
        refUpdates.push({ repo: fullName, ref, from, to });
      }
      return serveGit(root, request, url, input);
    };
    const trap = traps.findIndex(({ match }) => match.test(line));
    return trap < 0 ? serve() : traps.splice(trap, 1)[0].spring(serve);
  }

  const server = createServer((request, response) => {
    const send = (reply?: Reply) => {
      if (!reply) return response.destroy();
      response.writeHead(reply.status, { 'content-type': 'application/json', ...reply.headers });
      return response.end(Buffer.isBuffer(reply.body) ? reply.body : JSON.stringify(reply.body ?? {}));
    };
    answer(request).then(send, (error) => send({ status: 500, body: { message: String(error) } }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const origin = `http://127.0.0.1:${(server.address() as { port: number }).port}`;

  return {
    env: { GITHUB_TOKEN: token, GITHUB_API_URL: `${origin}/api/v3` },
    /** The same, as `publishChange` takes it. */
    access: { token, apiUrl: `${origin}/api/v3` },
    requests,
    /** Each update that a push asked for, granted or not. */
    refUpdates,

    createRepo(owner: string, name: string, files: Files, { branch = 'main' } = {}) {
      const repo = hostRepo(origin, root, repos.size + 1, owner, name, files, branch);
      repos.set(`${owner}/${name}`.toLowerCase(), repo);
      return repo;
    },

    /** Every write but a push to `matins/…` and opening or updating a pull request: merges, statuses, checks, other refs. */
    forbiddenWrites: () => [
      ...refUpdates.map(({ ref }) => ref).filter((ref) => !ref.startsWith('refs/heads/matins/')),
      ...requests
        .map(({ line }) => line)
        .filter(
          (line) =>
            ![/^GET |git-upload-pack$/, STEPS.push, STEPS.openPull, STEPS.updatePull].some((ok) => ok.test(line)),
        ),
    ],

    /** Stops the next matching request `before` or `after` it takes effect, until `release` or `drop` (which cuts the line). */
    hold(match: RegExp, when: 'before' | 'after' = 'before') {
      const [reached, decided] = [signal(), signal()];
      let dropped = false;
      async function spring(serve) {
        const reply = when === 'after' ? await serve() : undefined;
        reached.fire();
        await decided.fired;
        return dropped ? undefined : (reply ?? serve());
      }
      traps.push({ match, spring });
      return { reached: reached.fired, release: decided.fire, drop: () => ((dropped = true), decided.fire()) };
    },

    /** Gives `reply` to the next matching request, `before` (so instead of) or `after` its effect. */
    fail(match: RegExp, reply: Reply, when: 'before' | 'after' = 'before') {
      traps.push({ match, spring: async (serve) => (when === 'after' && (await serve()), reply) });
    },

    async close() {
      server.close().closeAllConnections();
      await once(server, 'close');
    },
  };
}
