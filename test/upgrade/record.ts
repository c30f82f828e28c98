// Plays a short life of every workflow type on a real server, and saves the histories for `replay.test.ts`.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import setUp from '../support/global-setup.mjs';
import { firingId } from '../../src/protocol/names';
import { tempFolder } from '../support/folders';
import { createRemote } from '../support/git';
import { AGENT_BIN, startModel } from '../support/model';
import { cleanEnv, NEVER, soon, type Stack, startStack } from '../support/stack';
import { until } from '../support/wait';

async function play(stack: Stack) {
  const { matins, witness, temporal } = stack;
  const { automations } = matins;
  const only = (cmd: string) => [{ name: 'only', cmd }];

  await automations.create({ name: 'asleep', cron: '0 9 1 1 *', timezone: 'Europe/Berlin', stages: only('true') });
  await stack.createAsOf(Date.now() - 600_000, { name: 'missed', at: soon(-300), grace: '1m', stages: only('true') });
  await stack.createAsOf(Date.now() - 600_000, { name: 'caught-up', at: soon(-60), stages: only('true') });

  const at = soon(8);
  for (const name of ['edited', 'paused', 'moved', 'held'])
    await automations.create({ name, at, tenant: name, stages: only('true') });
  await stack.armed(firingId('local/held', Date.parse(at)));
  await automations.update('edited', { stages: only(':') });
  await automations.pause('paused');
  await automations.update('moved', NEVER);
  await matins.holds.set({ tenant: 'held' });
  await stack.records('held', 1);
  await matins.holds.release({ tenant: 'held' });
  await automations.delete('moved');

  await automations.create({ name: 'busy', at: soon(3), stages: only(witness.hold('busy')) });
  const busy = await automations.trigger('busy');
  await stack.records('busy', 1);
  await temporal.workflow.getHandle('local/busy').signal('renew');
  await stack.worker.kill();
  await stack.startWorker();
  await matins.runs.cancel(busy.id);

  const stages = [
    { name: 'work', agent: 'claude', prompt: 'Write the file.' },
    { name: 'check', needs: ['work'], cmd: 'test -s out.txt' },
  ];
  const schedules = [{ name: 'publish', at: soon(5), publish: {}, budget: { runUsd: 1 }, stages }];
  const remote = createRemote({ 'matins.json': JSON.stringify({ schedules }) }, { name: 'api' });
  await matins.repos.add(remote.url);
  const [published] = await stack.records('api/publish', 1);
  await matins.runs.wait((await matins.runs.rerun(published.id)).id);
  remote.commit({ 'matins.json': '{' });
  await matins.repos.sync('api');
  await stack.runNow('api/publish');
  await matins.repos.remove('api');

  const call = { workflowId: 'call:example', taskQueue: 'matins', args: [stack.home.hostId, 'recallWaiting', {}] };
  await temporal.workflow.execute('hostCall', call);
  await until(async () => (await matins.alerts()).some(({ resolvedAt }) => resolvedAt));
}

async function main(version: string) {
  const root = join(__dirname, '../..');
  setUp({ rootDir: root });
  const model = await startModel();
  model.script([{ write: { path: 'out.txt', content: 'hi\n' } }, { say: 'Written.' }]);
  const home = tempFolder();
  writeFileSync(join(home, 'host'), 'example-host\n');
  const env = { ...model.env, PATH: `${AGENT_BIN}:${cleanEnv().PATH}`, MATINS_DAILY_BUDGET_USD: '10' };
  const stack = await startStack({ home, env });
  try {
    await play(stack);
    const histories = [];
    for await (const { workflowId, runId, type } of stack.temporal.workflow.list()) {
      const history = await stack.temporal.workflow.getHandle(workflowId, runId).fetchHistory();
      // Both say something of the machine that recorded them, and replay reads neither.
      const dropped = (key: string, value: unknown) => (key === 'stackTrace' || key === 'identity' ? undefined : value);
      histories.push({ workflowId, type, history: JSON.parse(historyToJSON(history), dropped) });
    }
    const folder = join(root, 'test/fixtures/histories');
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `${version}.json.gz`), gzipSync(JSON.stringify(histories)));
    console.log(`Recorded ${histories.length} histories.`);
  } finally {
    await Promise.all([stack.stop(), model.close()]);
  }
}

void main(process.argv[2]);
