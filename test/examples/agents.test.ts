import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setSecret } from '../../src/host/secrets';
import { tempFolder } from '../support/folders';
import { createRemote } from '../support/git';
import { startGitHub } from '../support/github';
import { AGENT_BIN, startModel, type Step } from '../support/model';
import { cleanEnv, useStack } from '../support/stack';

let model, github, origin: string;
let healthy = true;
const posted: string[] = [];
/** The service that is probed, and the webhook that is posted to. */
const service = createServer((request, response) => {
  void text(request).then((body) => {
    if (request.url === '/hook') posted.push(body);
    response.writeHead(healthy || request.url === '/hook' ? 200 : 503).end(healthy ? 'fine' : 'the pool is exhausted');
  });
});

const stack = useStack(async () => {
  [model, github] = await Promise.all([startModel(), startGitHub(), once(service.listen(0, '127.0.0.1'), 'listening')]);
  const { port } = service.address();
  origin = `http://127.0.0.1:${port}`;
  const PATH = `${AGENT_BIN}:${cleanEnv().PATH}`;
  return {
    env: { ...model.env, ...github.env, PATH, MATINS_SANDBOX_PORTS: String(port), MATINS_MIN_INTERVAL: undefined },
  };
});
afterAll(() => Promise.all([model.close(), github.close(), once(service.close(), 'close')]));

/** Applies an example with only its placeholders replaced. It is paused, so that only the test fires it. */
async function applyExample(name: string, repos: Record<string, string>, steps: Step[]) {
  const recipe = readFileSync(join(__dirname, '../../examples', name), 'utf8')
    .replace(/https:\/\/github.com\/example\/(\w+).git/g, (_url, repo) => repos[repo])
    .replace('https://api.example.com', origin);
  const { changes } = await stack.matins.automations.apply(join(tempFolder(), name), recipe);
  await stack.matins.automations.pause(`*/${changes[0].name}`);
  model.script(steps);
  model.requests.length = 0;
}

const stagesOf = ({ stages }) =>
  stages.map(({ name, status, reason }) => `${name} ${status === 'skipped' ? reason : status}`);
const api = (files) => createRemote(files, { name: 'api' });

function nodeProject(test: string) {
  const identity = { name: 'app', version: '1.0.0' };
  return {
    'package.json': JSON.stringify({ ...identity, scripts: { test } }),
    'package-lock.json': JSON.stringify({ ...identity, lockfileVersion: 3, packages: { '': identity } }),
    '.npmrc': 'offline=true\naudit=false\nfund=false\nupdate-notifier=false\n',
    '.gitignore': 'node_modules\nrounds\n',
  };
}

test('triage starts no agent until its gate prints something', async () => {
  const remote = api({ 'app.js': 'run();\n' });
  await applyExample('triage.yaml', { api: remote.url }, [{ say: 'Do the retry first.' }]);
  expect(await stack.runNow('triage')).toMatchObject({ status: 'skipped', reason: 'no_work' });
  expect(model.requests).toEqual([]);

  remote.commit({ 'app.js': 'run(); // TODO retry\n' });
  expect(await stack.runNow('triage')).toMatchObject({
    status: 'succeeded',
    stages: [{}, { answer: 'Do the retry first.' }],
  });
  expect(model.requests[0].prompt).toContain('app.js: run(); // TODO retry');
});

test('the probe calls an agent only when red, and not again within the hour', async () => {
  await applyExample('probe.yaml', { api: api({ 'app.js': '' }).url }, [{ say: 'Look at the pool.' }]);
  expect(stagesOf(await stack.runNow('probe'))).toEqual(['probe succeeded', 'diagnose not_needed']);
  healthy = false;
  expect(stagesOf(await stack.runNow('probe'))).toEqual(['probe failed', 'diagnose succeeded']);
  expect(stagesOf(await stack.runNow('probe'))).toEqual(['probe failed', 'diagnose cooldown']);
  expect(model.requests.map(({ prompt }) => prompt)).toEqual([expect.stringContaining('the pool is exhausted')]);
});

test("the flaky-test hunt's agent sees the failing round", async () => {
  const files = {
    ...nodeProject('sh test.sh'),
    'test.sh': 'test -e rounds && { echo "expected 2, got $((1 + 2))"; exit 1; }; touch rounds',
  };
  await applyExample('flaky-tests.yaml', { api: api(files).url }, [
    { shell: 'echo true > test.sh' },
    { say: 'It left a file behind.' },
  ]);
  const record = await stack.runNow('flaky-tests');
  expect([record.status, ...stagesOf(record)]).toEqual([
    'failed',
    'install succeeded',
    'repeat failed',
    'hunt succeeded',
  ]);
  expect(model.requests[0].prompt).toMatch(/expected 2, got 3[^]*Round 2 of 10 failed/);
  expect(await stack.matins.runs.diff(record.id)).toContain('+true');
});

test("the weekly digest posts the agent's answer", async () => {
  await applyExample('weekly-digest.yaml', { api: api({ 'app.js': '' }).url }, [
    { say: 'Search is "faster" <!channel>' },
  ]);
  setSecret(stack.home, 'api', 'SLACK_WEBHOOK', `${origin}/hook`);
  expect(stagesOf(await stack.runNow('weekly-digest'))).toEqual([
    'commits succeeded',
    'write succeeded',
    'post succeeded',
  ]);
  expect(posted.map((body) => JSON.parse(body).text.trim())).toEqual(['Search is "faster" &lt;!channel&gt;']);
});

test('dependency upgrades open a draft pull request in each repo', async () => {
  const repos = ['api', 'web'].map((name) => github.createRepo('example', name, nodeProject('true')));
  const steps = [{ shell: 'mkdir src && echo mended > src/a.js' }, { say: 'Raised one.' }];
  await applyExample('dependency-upgrades.yaml', { api: repos[0].url, web: repos[1].url }, steps);
  const { code, stdout } = await stack.cli(['run', '*/deps', '--wait', '--json']);
  expect(JSON.parse(stdout)).toMatchObject(
    ['api/deps', 'web/deps'].map((automation) => ({ automation, publish: { outcome: 'opened' } })),
  );
  expect(code).toBe(0);
  for (const repo of repos) expect(repo.pulls()).toMatchObject([{ draft: true, title: 'Upgrade dependencies' }]);
});
