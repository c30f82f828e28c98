import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import * as workflows from '../../workflows';
import { replayFailures } from './replaying';

const FOLDER = join(__dirname, '../fixtures/histories');
const read = (file: string) => JSON.parse(gunzipSync(readFileSync(join(FOLDER, file))).toString());
const sets = readdirSync(FOLDER);

test.each(sets)("the histories of %s replay under today's code", async (file) => {
  expect(await replayFailures(read(file))).toEqual([]);
});

test('every workflow type has a recorded history', () => {
  expect(new Set(sets.flatMap(read).map(({ type }) => type))).toEqual(new Set(Object.keys(workflows)));
});

test('a history that the code would not have made is caught', async () => {
  const recorded = read(sets[0]).find(({ workflowId }) => workflowId === 'local/edited');
  const start = recorded.history.events.find((event) => event.startChildWorkflowExecutionInitiatedEventAttributes);
  start.startChildWorkflowExecutionInitiatedEventAttributes.workflowId = 'another';
  expect(await replayFailures([recorded])).toEqual([expect.stringMatching(/nondeterminism/i)]);
});
