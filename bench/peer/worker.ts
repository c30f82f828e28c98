// The peer: what Temporal's own Schedules start. One plain activity; no sandbox, checkout, checks or records.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';

async function main() {
  Runtime.install({
    logger: new DefaultLogger('ERROR'),
    telemetryOptions: { logging: { filter: { core: 'ERROR', other: 'ERROR' } } },
  });
  const worker = await Worker.create({
    connection: await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS }),
    namespace: 'matins',
    taskQueue: 'peer',
    workflowBundle: { codePath: process.argv[2] },
    activities: { execute: async (command: string) => (await promisify(execFile)('/bin/sh', ['-c', command])).stdout },
    maxConcurrentActivityTaskExecutions: 2000,
  });
  console.log('ready');
  await worker.run();
}

void main();
