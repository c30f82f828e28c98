import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { prepareAgent, type AgentLaunch } from '../../activities/agents/launch';
import { newHost, sandboxTools } from '../supervisor/harness';
import { AGENT_BIN, startModel, type Model } from '../support/model';
import { until } from '../support/wait';

let model: Model;
let tools;
beforeAll(async () => ([model, tools] = await Promise.all([startModel(), sandboxTools()])));
afterAll(() => model.close());

async function runAgent(host, name) {
  const [home, checkout] = ['home', 'checkout'].map((folder) => join(host.work, folder));
  for (const folder of [home, checkout]) mkdirSync(folder);
  await host.run('git init -q checkout');
  const PATH = `${AGENT_BIN}:${process.env.PATH}`;
  const request = { agent: name, checkout, home, sandboxed: true, workerEnv: { PATH, ...model.env }, grants: {} };
  const { argv, env, secrets, hostPorts } = (await prepareAgent(request)) as AgentLaunch;
  const sandbox = { ...host.sandbox, hostPorts };
  return host.run('', {
    runId: 'a',
    argv,
    cwd: checkout,
    env: { PATH, ...env },
    stdin: 'Go',
    secrets,
    sandbox,
    agent: { name },
  });
}

test.each([
  ['claude', 'the best network'],
  ['codex', 'the best network'],
  ['claude', 'the proxy'],
  ['codex', 'the proxy'],
])('%s uses git and npm in the sandbox, with %s', async (name, network) => {
  const host = newHost(network === 'the proxy' ? { bwrap: tools.bwrap } : tools);
  const commit = 'git -c user.name=a -c user.email=a@example.com commit -qm made';
  model.script([{ shell: `npm init -y && git add . && ${commit}` }, { say: 'Finished.' }]);
  const result = await runAgent(host, name);
  expect(result).toMatchObject({ exitCode: 0, output: 'Finished.' });
  expect(result.agent.failure).toBeUndefined();
  expect(await host.run('git -C checkout ls-tree --name-only HEAD')).toMatchObject({ output: 'package.json\n' });
});

test('a cancelled Claude Code still reports its cost', async () => {
  const host = newHost(tools);
  model.script([{ shell: 'touch up; sleep 100' }]);
  const result = runAgent(host, 'claude');
  await until(() => host.read('work/checkout/up') !== undefined);
  await host.supervisor.stopRun('a');
  expect((await result).stoppedFor).toBe('cancel');
  expect((await result).agent.costUsd).toBeGreaterThan(0);
});

test('an agent whose key is rejected is stopped before it has used up its retries', async () => {
  model.script([{ status: 401 }]);
  const result = await runAgent(newHost(tools), 'claude');
  expect(result).toMatchObject({ stoppedFor: 'agent', agent: { failure: { reason: 'agent_auth' } } });
});
