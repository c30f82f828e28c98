import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { CronExpressionParser } from 'cron-parser';
import { nextFirings } from '../src';
import { CLI, cleanEnv } from '../test/support/stack';
import { ratio, rounds, ROUNDS, row, spread, startProgram, timed } from './harness';

export async function startup() {
  const env = cleanEnv();
  const commands = {
    'node -e 0': ['-e', '0'],
    'matins --help': [CLI, '--help'],
    'matins next': [CLI, 'next', '30 2 * * 1-5', '--timezone', 'Europe/Berlin'],
    'matins validate': [CLI, 'validate', join(__dirname, '../test/fixtures/recipes/team.yaml')],
  };
  const times = Object.values(commands).map((): number[] => []);
  // Interleaved, so that a slow moment of the machine falls on all alike.
  for (let round = 0; round < 21; round++) {
    for (const [index, args] of Object.values(commands).entries())
      times[index].push(await timed(() => execFileSync(process.execPath, args, { env })));
  }
  row('Command', 'Time', 'Beside node -e 0');
  for (const [index, name] of Object.keys(commands).entries())
    row(name, spread(times[index]), ratio(times[index], times[0]));

  const ready: number[] = [];
  for (let round = 0; round <= ROUNDS; round++) {
    const start = performance.now();
    const up = await startProgram([CLI, 'up', '--temporal-port', '0', '--ui-port', '0', '--port', '0'], env);
    if (round > 0) ready.push(performance.now() - start);
    await up.stop();
  }
  row('matins up, warm', spread(ready), '');
}

export async function cron() {
  const zone = 'America/New_York';
  const crons = ['0 9 * * 1-5', '*/15 * * * *', '30 2 * * *', '0 0 1,15 * *', '5 4 * * SUN'];
  row('Firings a call', 'nextFirings', 'cron-parser', 'Ratio');
  for (const count of [1, 10, 200]) {
    const calls = Array.from({ length: 6000 / Math.max(count, 3) }, (_, index) => ({
      cron: crons[index % 5],
      after: new Date(Date.UTC(2027, 0, 1) + index * 15_731_000),
    }));
    const ours = await rounds(() =>
      calls.forEach(({ cron, after }) => nextFirings(cron, { timezone: zone, after, count })),
    );
    const theirs = await rounds(() =>
      calls.forEach(({ cron, after }) =>
        CronExpressionParser.parse(cron, { tz: zone, currentDate: after }).take(count),
      ),
    );
    const rate = (times: number[]) =>
      spread(
        times.map((ms) => (calls.length * count * 1000) / ms),
        'a second',
      );
    row(count, rate(ours), rate(theirs), ratio(theirs, ours));
  }
}
