import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { packageFile } from '../../src/host/package';

Runtime.install({ logger: new DefaultLogger('ERROR') });

/** Replays histories under today's code, and gives a line for each that the code would not have made. */
export async function replayFailures(histories) {
  const failed: string[] = [];
  const workflowBundle = { codePath: packageFile('dist', 'workflows.js') };
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, histories)) {
    if (error) failed.push(`${workflowId}: ${error.message}`);
  }
  return failed;
}
