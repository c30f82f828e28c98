import { readdirSync } from 'node:fs';
import { setSecret } from '../../src/host/secrets';
import { createRemote } from '../support/git';
import { AGENT_BIN, type Model, startModel } from '../support/model';
import { cleanEnv, NEVER, soon, useStack } from '../support/stack';
import { until } from '../support/wait';

let model: Model;
const stack = useStack(async () => {
  model = await startModel();
  return { env: { ...model.env, PATH: `${AGENT_BIN}:${cleanEnv().PATH}`, MATINS_AGENT_SLOTS: '1' } };
});
afterAll(() => model.close());

const agentStage = (agent = 'claude', more: object = {}) =>
  ({ name: 'work', agent, prompt: 'Écris out.txt', ...more }) as never;
const create = (name: string, stages: never[], more: object = {}) =>
  stack.matins.automations.create({ name, ...NEVER, stages, ...more });

test.each([
  ['claude', expect.any(Number)],
  ['codex', null],
])(
  'a firing starts the real %s in a checkout, and the record has its answer, usage and diff',
  async (agent, costUsd) => {
    model.script([{ write: { path: 'out.txt', content: 'hi\n' } }, { say: 'I wrote it.' }]);
    const remote = createRemote({ 'README.md': 'Hello\n' }, { name: agent });
    const at = soon();
    const { id } = await create('edit', [agentStage(agent)], { repo: remote.url, at, timezone: 'Asia/Tokyo' });
    const [listed] = await stack.records(id, 1);
    const usage = { inputTokens: 200, outputTokens: 40 };
    expect(listed).toMatchObject({ status: 'succeeded', commit: remote.head(), costUsd, diff: { files: 1 } });
    expect(listed.stages).toMatchObject([{ agent, answer: 'I wrote it.', usage, sessionId: expect.any(String) }]);
    expect(await stack.matins.runs.diff(listed.id)).toMatch(/\+\+\+ b\/out.txt\n.*\n\+hi\n/);
    expect(await stack.matins.runs.logs(listed.id)).toMatch(/out\.txt[^]*I wrote it\./);
    expect(model.requests.at(-1)!.prompt).toMatch(new RegExp(`local date is [^]*${at}[^]*Écris out.txt`));
    const transcripts = readdirSync(stack.home.kept(listed.id, 'agents/work'), { recursive: true });
    expect(transcripts.join()).toContain(listed.stages[0].sessionId);
  },
);

test('a denied tool is no success', async () => {
  model.script([{ deniedTool: true }, { say: 'All done.' }]);
  await create('denied', [agentStage()]);
  expect(await stack.runNow('denied')).toMatchObject({ status: 'failed', reason: 'agent_denied' });
});

test('a rejected credential raises one alert for all who share it, until it works again', async () => {
  model.script([{ status: 401 }]);
  for (const name of ['auth-a', 'auth-b']) {
    await create(name, [agentStage()]);
    expect(await stack.runNow(name)).toMatchObject({
      status: 'failed',
      reason: 'agent_auth',
      stages: [{ answer: null }],
    });
    await until(async () => (await stack.matins.automations.get(name)).lastRun);
  }
  const alerts = () => stack.matins.alerts().then((all) => all.filter(({ kind }) => kind === 'credential'));
  await until(async () => (await alerts()).length > 0);
  model.script([{ say: 'Fine.' }]);
  await stack.runNow('auth-b');
  await until(async () => (await alerts())[0].resolvedAt);
  expect(await alerts()).toMatchObject([{ severity: 'critical' }]);
});

test("an agent's key goes to its own stage alone, and it sees the output of what it needs", async () => {
  model.script([
    { shell: 'echo "key=$ANTHROPIC_API_KEY other=[$OPENAI_API_KEY]" > keys.txt' },
    { say: 'Summary: fine' },
  ]);
  await create('keys', [
    { name: 'test', cmd: 'echo "not ok 3 [$ANTHROPIC_API_KEY]" >&2; exit 4' } as never,
    agentStage('claude', { needs: ['test'], when: 'failed' }),
    { name: 'after', needs: ['work'], cmd: 'cat keys.txt $MATINS_OUTPUTS/work' } as never,
  ]);
  const record = await stack.runNow('keys');
  expect(record).toMatchObject({ status: 'failed', reason: 'stage_failed' });
  expect(model.requests.at(-1)!.prompt).toMatch(/exit code 4[^]*not ok 3 \[\]/);
  expect(await stack.matins.runs.logs(record.id, { stage: 'after' })).toMatch(/^key=\*\*\* other=\[\]\nSummary: fine/);
});

test('promptFile is read from the commit, and cannot leave it by a link', async () => {
  model.script([{ say: 'Read.' }]);
  const remote = createRemote(
    { 'p/good.md': '\uFEFFFrom the file\r\n', 'p/out.md': { symlink: '/etc/hostname' } },
    { name: 'prompts' },
  );
  const withFile = async (name: string) => {
    await create(name, [agentStage('claude', { prompt: undefined, promptFile: `p/${name}.md` })], { repo: remote.url });
    return stack.runNow(name);
  };
  expect((await withFile('good')).status).toBe('succeeded');
  expect(model.requests.at(-1)!.prompt).toContain('# Your task\n\nFrom the file\n');
  expect([(await withFile('out')).reason, (await withFile('absent')).reason]).toEqual([
    'invalid_recipe',
    'invalid_recipe',
  ]);
});

test('an agent outlives its worker, waiting agents do not hold up a probe, and a cancel keeps the cost', async () => {
  const { matins, witness } = stack;
  model.script([{ shell: witness.hold('agent') }, { say: 'Back.' }]);
  for (const name of ['first', 'second']) await create(name, [agentStage()]);
  await create('probe', [
    { name: 'probe', cmd: 'true' } as never,
    agentStage('claude', { needs: ['probe'], when: 'failed' }),
  ]);
  const first = await matins.automations.trigger('first');
  const held = await witness.nth('agent');
  const second = await matins.automations.trigger('second');
  expect((await stack.runNow('probe')).status).toBe('succeeded');

  await stack.worker.kill();
  await stack.startWorker();
  expect((await matins.runs.get(second.id)).status).toBe('queued');
  expect(witness.seen('agent')).toHaveLength(1);
  held.release();
  expect(await matins.runs.wait(first.id)).toMatchObject({ status: 'succeeded', stages: [{ answer: 'Back.' }] });
  await witness.nth('agent', 2);
  const cancelled = await matins.runs.cancel(second.id);
  expect(cancelled.status).toBe('cancelled');
  expect(cancelled.costUsd).toBeGreaterThan(0);
});

test('a usage limit is no failure, and runs that share the credential wait for the reset', async () => {
  const { matins } = stack;
  await stack.worker.stop();
  await stack.startWorker({ ANTHROPIC_API_KEY: undefined, CLAUDE_CODE_OAUTH_TOKEN: 'fake-subscription-0004' });
  const resetsAt = Date.parse(soon(16));
  model.script([{ usageLimit: { resetsAt } }]);
  await create('limit', [agentStage()]);
  await create('patient', [agentStage()]);
  await create('hasty', [agentStage()], { queueTimeout: '1s' });
  setSecret(stack.home, 'apart', 'ANTHROPIC_API_KEY', 'another-fake-key-0005');
  await create('apart', [agentStage()], { repo: createRemote({ a: '' }, { name: 'apart' }).url });
  expect(await stack.runNow('limit')).toMatchObject({ status: 'skipped', reason: 'quota', stages: [{ answer: null }] });
  await until(
    async () =>
      Object.keys((await stack.temporal.workflow.getHandle('matins:control').describe()).memo!.quotas!).length,
  );

  model.script([{ say: 'Through.' }]);
  const patient = await matins.automations.trigger('patient');
  expect(await stack.runNow('hasty')).toMatchObject({ status: 'skipped', reason: 'quota', startedAt: null });
  expect(Date.parse((await stack.runNow('apart')).startedAt!)).toBeLessThan(resetsAt);
  const record = await matins.runs.wait(patient.id);
  expect(record.status).toBe('succeeded');
  expect(Date.parse(record.startedAt!)).toBeGreaterThanOrEqual(resetsAt);
  expect((await matins.automations.get('limit')).failureStreak).toBe(0);
});
