import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { GitHubRateLimited, PublishRefused, readProposals } from '../../activities/publish/publish';
import { useGitConfig } from '../git/setup';
import { tempFolder } from '../support/folders';
import { primaryRateLimit, secondaryRateLimit, startGitHub, STEPS } from '../support/github';
import { automation, BRANCH, bump, FILES } from './runs';

const servers = [];
afterAll(() => Promise.all(servers.map((server) => server.close())));

/** Every scenario ends by checking that nothing forbidden was written. Writes are paced, so scenarios run side by side. */
function scenario(play, options?) {
  return async (...args) => {
    const github = await startGitHub(options);
    servers.push(github);
    const repo = github.createRepo('acme', 'api', FILES);
    await play({ github, repo, ...automation(repo.url, github.access) }, ...args);
    expect(github.forbiddenWrites()).toEqual([]);
  };
}
const expectScenario = (play, ...args) => scenario(play)(...args);
const states = (repo) => repo.pulls().map((pull) => (pull.merged_at ? 'merged' : pull.state));

describe('one living pull request', () => {
  test.concurrent('thirty runs with nobody merging leave one, and push only what differs', () =>
    expectScenario(async ({ github, repo, publish }) => {
      const outcomes = [];
      for (let night = 0; night < 30; night++) {
        if (night % 4 === 3) repo.commit({ 'README.md': `Night ${night}\n` });
        outcomes.push((await publish(bump(2 + Math.floor(night / 10)))).outcome);
      }
      const quiet = Array(9).fill('unchanged');
      expect(outcomes).toEqual(['opened', ...quiet, 'updated', ...quiet, 'updated', ...quiet]);
      expect(states(repo)).toEqual(['open']);
      expect(github.refUpdates).toHaveLength(3);
      expect(repo.read(BRANCH, 'deps.txt')).toContain('c 4');
      expect(repo.pulls()[0].body).toContain('c 4');
    }),
  );

  test.concurrent('it holds the checked tree, and says what was done, checked and spent', () =>
    expectScenario(async ({ repo, prepare, publish }) => {
      const run = await prepare(bump(2), { options: { title: 'Bump c', draft: true } });
      const result = await run.publish();
      const [pull] = repo.pulls();
      expect(result).toEqual({
        outcome: 'opened',
        url: pull.html_url,
        branch: BRANCH,
        commit: repo.head(BRANCH),
        tree: run.request.change.tree,
        checkedBy: ['test'],
        pullRequest: 1,
        message: 'Opened pull request #1. Checked on exactly this tree by: test.',
      });
      expect(repo.git('log', '-1', '--format=%T %P', BRANCH)).toBe(`${result.tree} ${repo.head()}`);
      expect(pull).toMatchObject({ title: 'Bump c', draft: true, base: { ref: 'main' } });
      for (const fact of [
        '> Ran sed',
        '| test | cmd | succeeded | 1.5 s |',
        result.commit,
        '$0.42',
        'this tree by: test',
      ]) {
        expect(pull.body).toContain(fact);
      }

      repo.commit({ other: 'x' });
      const same = await publish(bump(2), { checkedBy: ['lint'] });
      expect(same).toMatchObject({
        outcome: 'unchanged',
        commit: result.commit,
        tree: result.tree,
        checkedBy: ['test'],
      });
      await publish(bump(3), { checkedBy: [], costUsd: null });
      expect(pull.body).toMatch(/No check followed the last change[^]*Cost: unknown/);
    }),
  );

  test.concurrent(
    'a closed patch never returns: not when it is older, its branch is gone or its body was rewritten',
    async () => {
      const play = async ({ github, repo, publish }) => {
        await publish(bump(2));
        repo.close(1).body = 'No thanks';
        expect(await publish(bump(2))).toMatchObject({ outcome: 'rejected', pullRequest: 1, commit: null });
        expect(await publish(bump(3))).toMatchObject({ outcome: 'opened', pullRequest: 2 });
        repo.close(2, { deleteBranch: true });
        repo.commit({ 'deps.txt': 'new\na 1\nb 9\nc 1\nd 1\ne 1\n' });
        expect(await publish(bump(2))).toMatchObject({ outcome: 'rejected', pullRequest: 1 });
        expect(await publish(bump(3))).toMatchObject({ outcome: 'rejected', pullRequest: 2 });
        expect(repo.branches()).toEqual(['main']);
        expect(github.requests.filter(({ line }) => line.includes('page=2')).length).toBeGreaterThan(0);
      };
      await expect(scenario(play, { pageLimit: 1 })()).resolves.toBeUndefined();
    },
  );

  test.concurrent('after a merge a new change opens a new one, but a run from before the merge does not', () =>
    expectScenario(async ({ repo, prepare, publish }) => {
      const append = 'echo again >> README.md';
      await publish(append);
      const overtaken = await prepare(append);
      repo.merge(1);
      expect(await overtaken.publish()).toMatchObject({ outcome: 'unchanged', pullRequest: 1 });
      expect(await publish(append)).toMatchObject({ outcome: 'opened', pullRequest: 2 });
      expect(states(repo)).toEqual(['merged', 'open']);
    }),
  );

  test.concurrent("a fork's pull request from a branch of the same name is not ours", () =>
    expectScenario(async ({ github, repo, publish }) => {
      repo.addPull({ title: 'Theirs', head: BRANCH }, github.createRepo('acme', 'fork', FILES).summary);
      expect(await publish(bump(2))).toMatchObject({ outcome: 'opened', pullRequest: 2 });
      expect(repo.pulls()[0].title).toBe('Theirs');
    }),
  );

  test.concurrent('the next agent is told what is open and what was turned down', () =>
    expectScenario(async ({ github, repo, publish }) => {
      const read = (url = repo.url) => readProposals({ url, name: 'deps', github: github.access });
      expect(await read()).toEqual({ notes: undefined, pullRequests: [] });
      await publish(bump(2), { answer: 'Moved @types/c\nto 2' });
      repo.close(1);
      await publish(bump(3), { answer: 'Moved c to 3' });
      const { notes, pullRequests } = await read();
      expect(notes).toMatch(/^Still open.*\n- #2 .*Moved c to 3"\nTurned down.*\n- #1 .*Moved @types\/c to 2"$/);
      expect(pullRequests).toEqual([
        { number: 2, state: 'open' },
        { number: 1, state: 'closed' },
      ]);
      expect(await read(repo.folder)).toEqual({ notes: undefined, pullRequests: [] });
    }),
  );
});

describe("other people's work", () => {
  test.concurrent.each(['close', 'merge'])('a commit on the branch stops publishing until they %s it', (finish) =>
    expectScenario(async ({ repo, publish }) => {
      await publish(bump(2));
      const theirs = repo.commit({ fix: 'x' }, BRANCH);
      expect(await publish(bump(3))).toMatchObject({ outcome: 'human_edited', url: repo.pulls()[0].html_url });
      expect(repo.head(BRANCH)).toBe(theirs);
      repo[finish](1);
      expect(await publish(bump(3))).toMatchObject({ outcome: 'opened', pullRequest: 2 });
    }),
  );

  test.concurrent.each(['startPush', 'push'])('a commit that lands at %s is kept', (step) =>
    expectScenario(async ({ github, repo, publish }) => {
      await publish(bump(2));
      const held = github.hold(STEPS[step]);
      const publishing = publish(bump(3));
      await held.reached;
      const theirs = repo.commit({ fix: 'x' }, BRANCH);
      held.release();
      expect((await publishing).outcome).toBe('human_edited');
      expect(repo.head(BRANCH)).toBe(theirs);
    }),
  );

  test.concurrent('a pull request that is closed during the push is not rewritten', () =>
    expectScenario(async ({ github, repo, publish }) => {
      await publish(bump(2));
      const held = github.hold(STEPS.push);
      const publishing = publish(bump(3));
      await held.reached;
      const { body } = repo.close(1);
      held.release();
      expect(await publishing).toMatchObject({ outcome: 'opened', pullRequest: 2 });
      expect(repo.pulls()[0].body).toBe(body);
    }),
  );
});

describe('crashes', () => {
  const points = (steps) => steps.flatMap((step) => ['before', 'after'].map((when) => [when, step]));

  /** The first try never gets its answer, as if its worker had died. Later it wakes, as a worker that was only cut off. */
  async function expectSameAfterStall({ github, repo }, run, step, when, outcome) {
    const held = github.hold(STEPS[step], when);
    const stalled = run.publish();
    await held.reached;
    const retried = await run.publish();
    expect(retried).toMatchObject({
      outcome,
      pullRequest: 1,
      commit: repo.head(BRANCH),
      tree: run.request.change.tree,
    });
    held.release();
    expect(await stalled).toEqual(retried);
    expect(await run.publish()).toEqual(retried);
    expect(states(repo)).toEqual(['open']);
    expect(repo.pulls()[0].body).toContain(`Commit: ${repo.head(BRANCH)}`);
  }

  test.concurrent.each(points(['listPulls', 'push', 'openPull']))('opening stops %s %s', (when, step) =>
    expectScenario(async (world) => expectSameAfterStall(world, await world.prepare(bump(2)), step, when, 'opened')),
  );

  test.concurrent.each(points(['push', 'updatePull']))('updating stops %s %s', (when, step) =>
    expectScenario(async (world) => {
      await world.publish(bump(2));
      await expectSameAfterStall(world, await world.prepare(bump(3)), step, when, 'updated');
    }),
  );

  test.concurrent('a retry after a person has merged says what the run did, and opens nothing', () =>
    expectScenario(async ({ repo, prepare }) => {
      const run = await prepare(bump(2));
      const first = await run.publish();
      repo.merge(1, { deleteBranch: true });
      expect(await run.publish()).toEqual(first);
      expect(repo.branches()).toEqual(['main']);
    }),
  );

  test.concurrent('the next run mends a pull request whose run gave up after its push', () =>
    expectScenario(async ({ github, repo, publish }) => {
      await publish(bump(2));
      github.fail(STEPS.updatePull, { status: 403 });
      await expect(publish(bump(3))).rejects.toThrow(PublishRefused);
      expect((await publish(bump(3))).outcome).toBe('updated');
      expect(repo.pulls()[0].body).toContain('c 3');
      expect(github.refUpdates).toHaveLength(2);
    }),
  );
});

describe("GitHub's errors", () => {
  test.concurrent('a short rate limit is waited out, and a lost answer opens no second pull request', () =>
    expectScenario(async ({ github, repo, publish }) => {
      github.fail(STEPS.findRepo, secondaryRateLimit(1));
      github.fail(STEPS.openPull, { status: 502 }, 'after');
      expect((await publish(bump(2))).outcome).toBe('opened');
      expect(states(repo)).toEqual(['open']);
    }),
  );

  test.concurrent('a long rate limit or a broken push is passing; a lack of access is not', () =>
    expectScenario(async ({ github, repo, prepare }) => {
      const run = await prepare(bump(2));
      const failure = (step, reply) => (github.fail(STEPS[step], reply), run.publish().catch((error) => error));
      for (const limit of [primaryRateLimit(1800), secondaryRateLimit(1800)]) {
        const error = await failure('listPulls', limit);
        expect(error).toBeInstanceOf(GitHubRateLimited);
        expect(error.retryAfterMs).toBeGreaterThan(1_700_000);
      }
      for (const step of ['startPush', 'push']) expect((await failure(step, { status: 503 })).name).toBe('GitError');
      expect(await failure('startPush', { status: 403 })).toBeInstanceOf(PublishRefused);
      for (const status of [401, 403, 404])
        expect(await failure('findRepo', { status })).toBeInstanceOf(PublishRefused);
      const noDrafts = await failure('openPull', { status: 422, body: { message: 'Drafts are not supported' } });
      expect(noDrafts).toBeInstanceOf(PublishRefused);
      expect(noDrafts.message).toContain('Drafts are not supported');
      expect(states(repo)).toEqual([]);
    }),
  );
});

describe('the token', () => {
  test.concurrent('without one, the refusal gives the fix and nothing is pushed', () =>
    expectScenario(async ({ github, repo }) => {
      const { publish } = automation(repo.url, { apiUrl: github.access.apiUrl });
      await expect(publish(bump(2))).rejects.toThrow('matins secret set MATINS_GITHUB_TOKEN --repo api');
      expect(repo.branches()).toEqual(['main']);
    }),
  );

  test.concurrent('it follows neither a Link header nor a redirect to another server', () =>
    expectScenario(async ({ github, prepare }) => {
      const other = await startGitHub();
      servers.push(other);
      const elsewhere = other.createRepo('acme', 'api', FILES).url;
      const run = await prepare(bump(2));
      const link = `<${other.access.apiUrl}/repos/acme/api/pulls?page=2>; rel="next"`;
      github.fail(STEPS.listPulls, { status: 200, headers: { link }, body: [] });
      await expect(run.publish()).rejects.toThrow('Check GITHUB_API_URL');
      expect(other.requests).toEqual([]);

      const location = `${elsewhere}/info/refs?service=git-receive-pack`;
      github.fail(STEPS.startPush, { status: 302, headers: { location } });
      await run.publish().catch(() => {});
      expect(other.requests.length).toBeGreaterThan(0);
      expect(other.requests.filter(({ authorization }) => authorization)).toEqual([]);
    }),
  );

  test("it reaches a private repo, and not the user's credential store", () =>
    expectScenario(async ({ repo, prepare }) => {
      const run = await prepare(bump(2));
      const store = join(tempFolder(), 'credentials');
      useGitConfig(`[credential]\nhelper = store --file ${store}`);
      repo.private = true;
      expect((await run.publish()).outcome).toBe('opened');
      expect(existsSync(store)).toBe(false);
    }));
});
