// `npm run bench -- one burst-200` runs only those parts. It needs Linux, and a machine that is doing nothing else.
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { ROUNDS } from './harness';
import { interfaces } from './interfaces';
import { lateness } from './lateness';
import { sleepers } from './sleepers';
import { cron, startup } from './startup';

const PARTS = {
  cron,
  startup,
  one: lateness(1),
  'burst-200': lateness(200),
  'burst-1000': lateness(1000),
  sleepers,
  interfaces,
};

async function main() {
  const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
  if (!chosen.every((name) => name in PARTS)) throw new Error(`The parts are: ${Object.keys(PARTS).join(', ')}.`);
  const temporary = (process.env.TMPDIR = mkdtempSync(join(tmpdir(), 'matins-bench-')));
  process.on('exit', () => rmSync(temporary, { recursive: true, force: true, maxRetries: 5 }));
  console.log(
    `${cpus().length} × ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}; median of ${ROUNDS} rounds (range)`,
  );
  for (const name of chosen) {
    console.log(`\n## ${name}`);
    await PARTS[name]();
  }
}

void main();
