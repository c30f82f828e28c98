import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { packageFile } from '../../src/host/package';
import * as workflows from '../../workflows';

const FOLDER = join(__dirname, '../fixtures/histories');
const read = (file: string) => JSON.parse(gunzipSync(readFileSync(join(FOLDER, file))).toString());
const sets = readdirSync(FOLDER);

Runtime.install({ logger: new DefaultLogger('ERROR') });

async function failures(histories) {
  const failed: string[] = [];
  const workflowBundle = { codePath: packageFile('dist', 'workflows.js') };
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, histories)) {
    if (error) failed.push(`${workflowId}: ${error.message}`);
  }
  return failed;
}

test.each(sets)("the histories of %s replay under today's code", async (file) => {
  expect(await failures(read(file))).toEqual([]);
});

test('every workflow type has a recorded history', () => {
  expect(new Set(sets.flatMap(read).map(({ type }) => type))).toEqual(new Set(Object.keys(workflows)));
});

test('a history that the code would not have made is caught', async () => {
  const recorded = read(sets[0]).find(({ workflowId }) => workflowId === 'local/edited');
  const start = recorded.history.events.find((event) => event.startChildWorkflowExecutionInitiatedEventAttributes);
  start.startChildWorkflowExecutionInitiatedEventAttributes.workflowId = 'another';
  expect(await failures([recorded])).toEqual([expect.stringMatching(/nondeterminism/i)]);
});
