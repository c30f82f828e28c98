import { setTimeout as sleep } from 'node:timers/promises';
import { iso } from '../src/protocol/names';
import { cpuMs, memoryMb, percentile, ROUNDS, row, secondsAhead, sleepUntil, spread, withRig } from './harness';
import { apart, largeRepo, matinsRound, STAMP } from './lateness';

const SLEEPERS = 10_000;
const IDLE_MS = 30_000;

export const sleepers = () =>
  withRig(async (rig) => {
    const stages = [{ name: 'stamp', cmd: STAMP }];
    // Half a year off, so that none wakes.
    const month = ((new Date().getUTCMonth() + 6) % 12) + 1;
    for (let file = 0; file < SLEEPERS / 1000; file++) {
      const schedule = (index: number) => ({
        name: `s${file}-${index}`,
        cron: `${index % 60} 9 * ${month} *`,
        timezone: 'Europe/Berlin',
        stages,
      });
      await rig.apply(
        `sleepers-${file}`,
        Array.from({ length: 1000 }, (_, index) => schedule(index)),
      );
    }
    await rig.awaitQuiet();
    // V8 tidies its heap once, about half a minute after the load of making them. That is not the cost of sleeping.
    await sleep(45_000);
    const before = cpuMs(rig.worker.pid);
    await sleep(IDLE_MS);
    row('10,000 sleeping automations', 'Figure');
    row('Worker CPU when idle', `${(((cpuMs(rig.worker.pid) - before) / IDLE_MS) * 100).toFixed(2)}% of a core`);
    row('Worker memory', `${memoryMb(rig.worker.pid)} MB, at most ${memoryMb(rig.worker.pid, 'VmHWM')} MB`);

    const repo = largeRepo();
    const medians: number[] = [];
    while (medians.length < ROUNDS) medians.push(percentile((await matinsRound(rig, apart(8), repo)).lateness, 0.5));
    row('A lone firing on 5,000 files, p50', spread(medians));

    const at = secondsAhead(8);
    await rig.apply(
      'restart',
      Array.from({ length: 20 }, (_, index) => ({ name: `r${index}`, at: iso(at), externalId: 'restart', stages })),
    );
    await rig.restartWorker(() => sleepUntil(at + 1000));
    await rig.awaitCount("WorkflowType = 'run' AND MatinsExternalId = 'restart' AND ExecutionStatus = 'Completed'", 20);
    const ran = await rig.matins.runs.list({ externalId: 'restart', status: 'succeeded' });
    row(
      'Due while the worker was down',
      `${ran.length} of 20 ran, the last ${Math.max(...ran.map((run) => run.latenessMs!))} ms late`,
    );
  });
