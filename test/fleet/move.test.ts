import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { setSecret } from '../../src/host/secrets';
import { tempFolder } from '../support/folders';
import { createRemote } from '../support/git';
import { NEVER, type Stack, startStack } from '../support/stack';

async function withStack<T>(home: string, use: (stack: Stack) => Promise<T>) {
  const stack = await startStack({ home });
  return use(stack).finally(() => stack.stop());
}

async function contents({ matins }: Stack, ids: string[]) {
  return {
    automations: (await matins.automations.list()).map(({ id, paused, nextRun }) => ({ id, paused, nextRun })),
    listed: (await matins.runs.list()).map(({ id }) => id),
    records: await Promise.all(ids.map((id) => matins.runs.get(id))),
    logs: await Promise.all(ids.map((id) => matins.runs.logs(id))),
    diffs: await Promise.all(ids.map((id) => matins.runs.diff(id))),
  };
}

test('a stopped home that is copied elsewhere has every automation, record, log, change and secret', async () => {
  const [original, copy] = [tempFolder(), tempFolder()];
  const { ids, before } = await withStack(original, async (stack) => {
    const { automations } = stack.matins;
    setSecret(stack.home, 'repo', 'KEY', 'kept-across-the-move');
    const repo = createRemote({ 'README.md': 'hello\n' }).url;
    const edit = { name: 'only', secrets: ['KEY'], cmd: 'echo "${#KEY} letters" | tee length.txt' };
    await automations.create({ name: 'edits', ...NEVER, repo, stages: [edit] });
    await automations.create({ name: 'fails', ...NEVER, stages: [{ name: 'only', cmd: 'echo broken; exit 1' }] });
    const runs = await Promise.all(['edits', 'fails'].map((name) => stack.runNow(name)));
    await automations.pause('fails');
    await Promise.all(runs.map(({ automation }) => stack.records(automation, 1)));
    const made = runs.map(({ id }) => id);
    return { ids: made, before: await contents(stack, made) };
  });
  expect(before).toMatchObject({
    automations: [
      { id: 'local/fails', paused: true },
      { id: 'repo/edits', paused: false },
    ],
    logs: ['20 letters\n', 'broken\n'],
    diffs: [expect.stringContaining('+20 letters'), ''],
  });

  execFileSync('cp', ['-a', `${original}/.`, copy]);
  rmSync(original, { recursive: true, maxRetries: 5 });

  await withStack(copy, async (stack) => {
    expect(await contents(stack, ids)).toEqual(before);
    const again = await stack.runNow('edits');
    expect(again).toMatchObject({ status: 'succeeded', host: before.records[0].host });
    expect(await stack.matins.runs.logs(again.id)).toBe('20 letters\n');
  });
});
