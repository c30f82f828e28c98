import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { Site } from '../../activities/site';
import { type Automation, connect, type RunRecord } from '../../src';
import { readAutomation } from '../../src/client/automations';
import { mapPooled } from '../../src/client/pool';
import { Home } from '../../src/host/home';
import { firingId } from '../../src/protocol/names';
import { isOpen } from '../../src/protocol/run';
import { reattachRuns } from '../../src/worker/janitor';
import { tempFolder } from '../support/folders';
import { createRemote } from '../support/git';
import { cleanEnv, soon, useStack } from '../support/stack';
import { until } from '../support/wait';

const FIRINGS = 300;
const PATIENCE_MS = 240_000;
const NUMBERS = Array.from({ length: FIRINGS }, (_, n) => n);

const stack = useStack({ worker: false, env: { MATINS_HOST_TIMEOUT: '5s', MATINS_CATCH_UP_PER_MINUTE: '6000' } });

const kindOf = (n: number) => (n < 15 ? 'holds' : n < 30 ? 'fails' : n % 40 === 0 ? 'edits' : 'passes');
const numberOf = ({ automation }: RunRecord) => Number(/\d+$/.exec(automation)![0]);

function scheduleOf(n: number, repo: string) {
  const kind = kindOf(n);
  const report = (kind === 'holds' ? stack.witness.hold : stack.witness.pass)(`n${n}`);
  const ending = { fails: '; exit 3', edits: `; echo ${n} > number.txt` }[kind] ?? '';
  const stages = [{ name: 'only', cmd: `echo "said by ${n}"; ${report}${ending}` }];
  return { name: `n${n}`, stages, ...(kind === 'edits' && { repo }) };
}

/** On a loaded machine an instant can pass before its automation exists, and then it is no firing. */
async function firingOf({ id, name, repo, stages, at, nextRun }: Automation, seconds = 6): Promise<string> {
  const { automations, context } = stack.matins;
  const dueAt = Date.parse(at!);
  if (nextRun || (await readAutomation(context, id))!.standing.firesAfter < dueAt) return firingId(id, dueAt);
  return firingOf(await automations.create({ name: `re-${name}`, repo, stages, at: soon(seconds) }), 2 * seconds);
}

/** In waves, so that firings come before, during and after the death. Gives the ids of the runs to come. */
async function scheduleAll(repo: string) {
  const ids: string[] = [];
  for (let tookMs = 0; ids.length < FIRINGS;) {
    const began = Date.now();
    const wave = NUMBERS.slice(ids.length, ids.length + 50);
    const schedules = wave.map((n) => ({ ...scheduleOf(n, repo), at: soon(3 + tookMs / 1000) }));
    const { changes } = await stack.matins.automations.apply(`from-${ids.length}.json`, JSON.stringify({ schedules }));
    tookMs = Date.now() - began;
    ids.push(...(await mapPooled(changes, (automation) => firingOf(automation))));
    await until(() => stack.witness.sightings.length >= ids.length - 75, 'the earlier waves', PATIENCE_MS);
  }
  return ids;
}

test(
  'three hosts share 300 firings, and the one that dies costs only its own runs',
  async () => {
    const { matins, witness, temporal } = stack;
    await Promise.all([1, 2, 3].map(() => stack.startWorker({ MATINS_HOME: tempFolder() })));
    const hosts = stack.workers.map(({ home }) => new Home(home).hostId!);
    const remote = createRemote({ 'README.md': 'hello\n' });
    const runsOf = (kind: string, read: (id: string) => Promise<RunRecord>) =>
      mapPooled(
        NUMBERS.filter((n) => kindOf(n) === kind),
        async (n) => read((await witness.nth(`n${n}`, 1, PATIENCE_MS)).payload.runId),
      );

    const placed = (id: string) => until(async () => (await matins.runs.get(id)).host).then(() => matins.runs.get(id));
    const ended = (id: string) => until(() => matins.runs.wait(id), `${id} to end`, PATIENCE_MS);

    const scheduling = scheduleAll(remote.url);
    scheduling.catch(() => undefined);
    const [held, failed] = await Promise.all([runsOf('holds', placed), runsOf('fails', ended)]);
    const victim = hosts.find((host) => [held, failed].every((runs) => runs.some((run) => run.host === host)))!;
    const dying = stack.workers[hosts.indexOf(victim)];
    await dying.kill();
    rmSync(join(dying.home, 'supervisor'), { recursive: true });
    const stageOf = (run: RunRecord) => witness.seen(`n${numberOf(run)}`)[0];
    await until(() => held.every((run) => stageOf(run).gone === (run.host === victim)), 'its stages to end');
    for (const run of held) stageOf(run).release();

    // Spares the test the minute that a stage's heartbeat takes to lapse.
    await reattachRuns({ home: new Home(dying.home), temporal } as Site);
    for (const id of await scheduling) await ended(id);
    const records = await until(async () => {
      const all = await matins.runs.list({ limit: 2 * FIRINGS });
      return all.length >= FIRINGS && !all.some(isOpen) && all;
    });

    expect(records.map(numberOf).sort((a, b) => a - b)).toEqual(NUMBERS);
    const lost = records.filter(({ reason }) => reason === 'lost');
    expect(new Set(lost.map(({ host }) => host))).toEqual(new Set([victim]));
    expect(lost.map(({ id }) => id)).toEqual(
      expect.arrayContaining(held.filter(({ host }) => host === victim).map(({ id }) => id)),
    );
    for (const n of NUMBERS) expect(witness.seen(`n${n}`).length).toBeLessThanOrEqual(1);
    for (const record of records.filter((each) => !lost.includes(each))) {
      const ending = kindOf(numberOf(record)) === 'fails' ? { reason: 'stage_failed' } : { status: 'succeeded' };
      expect(record).toMatchObject({ ...ending, id: stageOf(record).payload.runId });
    }
    for (const host of hosts) expect(records.filter((record) => record.host === host).length).toBeGreaterThan(5);

    const reader = await connect({ env: { ...cleanEnv(), TEMPORAL_ADDRESS: stack.address } });
    try {
      const [failedThere] = failed.filter(({ host }) => host === victim);
      const fromTheDead = reader.call('runs.logs', { id: failedThere.id });
      const survivors = records.filter(({ host }) => host !== victim);
      for (const host of hosts.filter((each) => each !== victim)) {
        const record = survivors.find((each) => each.host === host)!;
        expect(await until(() => reader.runs.logs(record.id))).toBe(`said by ${numberOf(record)}\n`);
      }
      const edits = survivors.filter((record) => kindOf(numberOf(record)) === 'edits');
      expect(edits).not.toEqual([]);
      await mapPooled(edits, async (record) =>
        expect(await until(() => reader.runs.diff(record.id))).toContain(`\n+${numberOf(record)}\n`),
      );
      expect(await fromTheDead).toMatchObject({
        chunks: [{ stage: 'only', text: expect.stringContaining(`said by ${numberOf(failedThere)}`) }],
        note: expect.stringContaining(`No worker answers on ${victim}`),
      });
    } finally {
      await reader.close();
    }
  },
  2 * PATIENCE_MS,
);
