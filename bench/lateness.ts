import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { buildSync } from 'esbuild';
import { mapPooled } from '../src/client/pool';
import { logFile } from '../src/host/run-files';
import { firingId, iso } from '../src/protocol/names';
import { createRemote } from '../test/support/git';
import {
  cpuMs,
  percentile,
  ratio,
  type Rig,
  ROUNDS,
  row,
  secondsAhead,
  sleepUntil,
  spread,
  startProgram,
  withRig,
} from './harness';

/** Both sides run this, so lateness is read from the stage's own clock. */
export const STAMP = 'date +%s%N';
const latenessOf = (stamp: string, dueAt: number) =>
  Number(BigInt(stamp.trim()) / 1000n - BigInt(dueAt) * 1000n) / 1000;

interface Round {
  lateness: number[];
  serverCpuMs: number;
  events: number;
}

let batches = 0;

const historyLength = async ({ temporal }: Rig, id: string) =>
  (await temporal.workflow.getHandle(id).describe()).historyLength;

/** Nothing is asked of the server until well after the instant, and everything has settled before the next round. */
async function awaitBatch(rig: Rig, instants: number[], query: string) {
  const cpuBefore = cpuMs(rig.server.pid);
  await sleepUntil(Math.max(...instants) + Math.min(instants.length * 5, 3000) + 500);
  await rig.awaitCount(`${query} AND ExecutionStatus = 'Completed'`, instants.length);
  await rig.awaitQuiet();
  return (cpuMs(rig.server.pid) - cpuBefore) / instants.length;
}

export async function matinsRound(rig: Rig, instants: number[], repo?: string): Promise<Round> {
  const batch = `b${++batches}`;
  const stages = [{ name: 'stamp', cmd: STAMP }];
  const { changes } = await rig.apply(
    batch,
    instants.map((at, index) => ({ name: `${batch}-${index}`, at: iso(at), externalId: batch, repo, stages })),
  );
  const runIds = changes.map(({ id }, index) => firingId(id, instants[index]));
  const serverCpuMs = await awaitBatch(rig, instants, `WorkflowType = 'run' AND MatinsExternalId = '${batch}'`);
  const lateness = runIds.map((id, index) =>
    latenessOf(readFileSync(logFile(rig.home, id, 'stamp'), 'utf8'), instants[index]),
  );
  if (lateness.some((ms) => ms < 0)) throw new Error('A stage started early.');
  return {
    lateness,
    serverCpuMs,
    events: (await historyLength(rig, runIds[0])) + (await historyLength(rig, changes[0].id)),
  };
}

async function peerRound(rig: Rig, instants: number[]): Promise<Round> {
  const { temporal } = rig;
  const batch = `p${++batches}`;
  const schedules = await mapPooled([...instants.entries()], ([index, at]) => {
    const due = new Date(at);
    const calendar = { hour: due.getUTCHours(), minute: due.getUTCMinutes(), second: due.getUTCSeconds() };
    return temporal.schedule.create({
      scheduleId: `${batch}-${index}`,
      spec: { calendars: [calendar] },
      action: {
        type: 'startWorkflow',
        workflowType: 'scheduled',
        workflowId: `${batch}-${index}`,
        taskQueue: 'peer',
        args: [STAMP],
      },
    });
  });
  await rig.awaitQuiet();
  if (Date.now() > Math.min(...instants)) throw new Error("The peer's schedules were not ready in time.");
  const serverCpuMs = await awaitBatch(
    rig,
    instants,
    `WorkflowType = 'scheduled' AND WorkflowId STARTS_WITH '${batch}-'`,
  );
  const runIds = instants.map((at, index) => `${batch}-${index}-${iso(at).replace('.000', '')}`);
  const lateness = await mapPooled([...runIds.entries()], async ([index, id]) =>
    latenessOf(await temporal.workflow.getHandle(id).result(), instants[index]),
  );
  const events =
    (await historyLength(rig, runIds[0])) +
    (await historyLength(rig, `temporal-sys-scheduler:${schedules[0].scheduleId}`));
  return { lateness, serverCpuMs, events };
}

async function startPeer(rig: Rig) {
  const { code } = await bundleWorkflowCode({
    workflowsPath: join(__dirname, 'peer/workflow.ts'),
    logger: new DefaultLogger('ERROR'),
  });
  writeFileSync(rig.home.path('peer.js'), code);
  const outfile = join(__dirname, '../test/.build/peer.js');
  buildSync({
    entryPoints: [join(__dirname, 'peer/worker.ts')],
    outfile,
    bundle: true,
    platform: 'node',
    packages: 'external',
  });
  return startProgram([outfile, rig.home.path('peer.js')], {
    ...rig.env,
    TEMPORAL_ADDRESS: rig.server.server.options.address,
  });
}

const together = (count: number, seconds: number) => Array<number>(count).fill(secondsAhead(seconds));

/** Five lone firings, far enough apart not to touch. */
export const apart = (seconds: number) => together(5, seconds).map((at, index) => at + index * 2000);

export const largeRepo = () =>
  createRemote(
    Object.fromEntries(
      Array.from({ length: 5000 }, (_, index) => [
        `pkg${index % 50}/file${index}.ts`,
        `export const n = ${index};\n`.repeat(40),
      ]),
    ),
  ).url;

function compare(work: string, ours: Round[], theirs: Round[], shares: number[]) {
  for (const share of shares) {
    const [mine, peers] = [ours, theirs].map((side) => side.map(({ lateness }) => percentile(lateness, share)));
    row(`${work}, p${share * 100}`, spread(mine), spread(peers), ratio(peers, mine));
  }
}

async function alternate(ours: () => Promise<Round>, theirs: () => Promise<Round>) {
  const sides: [Round[], Round[]] = [[], []];
  while (sides[0].length < ROUNDS) {
    sides[0].push(await ours());
    sides[1].push(await theirs());
  }
  return sides;
}

/** `size` firings at one instant; for 1, a lone firing on a repo of 5,000 files. */
export const lateness = (size: number) => () =>
  withRig(async (rig) => {
    const peer = await startPeer(rig);
    await matinsRound(rig, together(30, 5));
    await peerRound(rig, together(30, 8));
    row('Lateness', 'Matins', 'Schedules', 'Ratio');
    if (size === 1) {
      const repo = largeRepo();
      compare(
        'One firing, 5,000 files',
        ...(await alternate(
          () => matinsRound(rig, apart(8), repo),
          () => peerRound(rig, apart(6)),
        )),
        [0.5],
      );
    } else {
      // Making the automations is not part of a firing, so they get time to be made first.
      const sides = await alternate(
        () => matinsRound(rig, together(size, 10 + size * 0.125)),
        () => peerRound(rig, together(size, 10 + size * 0.035)),
      );
      compare(`${size} at one instant`, ...sides, [0.5, 0.99]);
      row('Server CPU for a firing', ...sides.map((side) => spread(side.map(({ serverCpuMs }) => serverCpuMs))));
      row(
        'History events, with the creation',
        ...sides.map((side) =>
          spread(
            side.map(({ events }) => events),
            'events',
          ),
        ),
      );
    }
    await peer.stop();
  });
