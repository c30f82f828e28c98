import { setSecret } from '../../src/host/secrets';
import { createRemote } from '../support/git';
import { type GitHubStandIn, startGitHub, STEPS } from '../support/github';
import { AGENT_BIN, type Model, startModel } from '../support/model';
import { cleanEnv, NEVER, useStack } from '../support/stack';

let model: Model;
let github: GitHubStandIn;
const stack = useStack(async () => {
  [model, github] = await Promise.all([startModel(), startGitHub()]);
  return { env: { ...model.env, ...github.env, PATH: `${AGENT_BIN}:${cleanEnv().PATH}` } };
});
afterAll(() => Promise.all([model.close(), github.close()]));

const BUMP = { name: 'bump', cmd: 'echo 2 > version' };
const AGENT = { name: 'bump', agent: 'claude', prompt: 'Bump it.' };
const check = (cmd: string) => ({ name: 'check', needs: ['bump'], cmd });

async function publishing(name: string, stages: object[], publish: object = {}) {
  const repo = github.createRepo('acme', name, { version: '1\n' });
  const { id } = await stack.matins.automations.create({
    name: 'deps',
    ...NEVER,
    repo: repo.url,
    publish,
    stages,
  } as never);
  return { repo, id };
}

function expectNoForbiddenWrite() {
  expect(github.forbiddenWrites()).toEqual([]);
}

test("an agent's checked change becomes one pull request, and the next agent is told what became of it", async () => {
  const writes = (content: string) =>
    model.script([{ write: { path: 'NOTES', content } }, { say: 'Wrote the notes.' }]);
  const { repo, id } = await publishing('life', [AGENT, check('test -s NOTES && test -z "$GITHUB_TOKEN"')], {
    paths: ['NOTES'],
  });
  writes('a\n');
  expect((await stack.runNow(id, { publish: false })).publish).toMatchObject({ outcome: 'rehearsed', url: null });
  expect(model.requests.at(-1)!.prompt).toContain('["NOTES"]');
  expect(repo.pulls()).toEqual([]);

  const opened = await stack.runNow(id);
  expect(opened).toMatchObject({
    status: 'succeeded',
    publish: { outcome: 'opened', url: repo.pulls()[0].html_url, checkedBy: ['check'] },
  });
  expect(repo.pulls()[0].body).toContain('Wrote the notes.');
  repo.close(1);
  expect((await stack.runNow(id)).publish).toMatchObject({ outcome: 'rejected' });
  expect(model.requests.at(-1)!.prompt).toMatch(/turned down[^]*#1/);

  writes('b\n');
  const second = await stack.runNow(id);
  expect(second.publish).toMatchObject({ outcome: 'opened', pullRequest: 2 });
  repo.merge(2);
  model.script([{ say: 'Nothing to do.' }]);
  expect(await stack.runNow(id)).toMatchObject({ status: 'succeeded', publish: { outcome: 'unchanged' } });
  const [{ pullRequests }] = await stack.matins.scores({ automation: id });
  expect(pullRequests).toEqual({
    opened: 2,
    merged: 1,
    closed: 1,
    mergedCosts: [{ number: 2, costUsd: second.costUsd }],
  });
  expectNoForbiddenWrite();
});

test('an agent that claims success over a failing test publishes nothing', async () => {
  model.script([{ write: { path: 'NOTES', content: 'x' } }, { say: 'All tests pass.' }]);
  const { repo, id } = await publishing('liar', [AGENT, check('false')]);
  expect(await stack.runNow(id)).toMatchObject({
    status: 'failed',
    reason: 'stage_failed',
    publish: null,
    diff: { files: 1 },
  });
  expect([repo.pulls(), repo.branches()]).toEqual([[], ['main']]);
});

test('a check that changes the tree again is not called a check of it; another remote gets the branch alone', async () => {
  const remote = createRemote({ version: '1\n' }, { name: 'plain' });
  await stack.matins.automations.create({
    name: 'deps',
    ...NEVER,
    repo: remote.url,
    publish: {},
    stages: [BUMP, check('echo 3 > version')],
  });
  const { publish } = await stack.runNow('plain/deps');
  expect(publish).toMatchObject({
    outcome: 'opened',
    url: null,
    checkedBy: [],
    message: expect.stringMatching(/no check/i),
  });
  expect([remote.read('matins/deps', 'version'), remote.read('main', 'version')]).toEqual(['3\n', '1\n']);
});

test.each([
  ['guarded', 'mkdir -p .github/workflows; echo x > .github/workflows/ci.yml', 'ci.yml'],
  ['leaky', 'echo $TOKEN > config', 'secret'],
])('a change that may not be published (%s) fails the run and is still in the diff', async (name, cmd, cause) => {
  setSecret(stack.home, name, 'TOKEN', 'a-granted-secret-value');
  const { repo, id } = await publishing(name, [{ name: 'bump', secrets: ['TOKEN'], cmd }]);
  const record = await stack.runNow(id);
  expect(record).toMatchObject({ status: 'failed', reason: 'publish_failed', message: expect.stringContaining(cause) });
  expect(await stack.matins.runs.diff(record.id)).toContain('new file');
  expect(repo.branches()).toEqual(['main']);
});

test('killing the worker at each step of publishing gives one pull request and loses no work', async () => {
  const moments = [STEPS.listPulls, STEPS.push, STEPS.openPull].flatMap((step) =>
    (['before', 'after'] as const).map((when) => ({ step, when })),
  );
  const runs = [];
  for (const [index, { step, when }] of moments.entries()) {
    const { repo, id } = await publishing(`crash-${index}`, [BUMP, check('true')]);
    const stall = github.hold(step, when);
    const run = await stack.matins.automations.trigger(id);
    await stall.reached;
    runs.push({ repo, run, stall });
  }
  await stack.worker.kill();
  for (const { stall } of runs) stall.drop();
  await stack.startWorker();

  for (const { repo, run } of runs) {
    expect(await stack.matins.runs.wait(run.id)).toMatchObject({ status: 'succeeded', publish: { outcome: 'opened' } });
    expect(repo.pulls()).toHaveLength(1);
    expect(repo.read('matins/deps', 'version')).toBe('2\n');
  }
  expectNoForbiddenWrite();
});
