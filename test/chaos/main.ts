// npm run chaos -- [--seed N]
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import type { Stack } from '../support/stack';
import { type Blow, type Plan, runChaos } from './chaos';

const ROOT = resolve(__dirname, '../..');
const EVIDENCE = join(ROOT, 'test/.build/chaos');
const LEAST = { firings: 1000, kills: 50, shareRun: 0.5 };

const times = (count: number, blow: Blow) => Array<Blow>(count).fill(blow);

const HALF: Omit<Plan, 'seed' | 'homes'> = {
  automations: 54,
  periods: [20, 30],
  blows: [...times(12, 'worker'), ...times(2, 'both workers'), ...times(6, 'server'), ...times(1, 'everything')],
  durationMs: 220_000,
  longestStageMs: 25_000,
};

function keep(name: string, content: unknown) {
  mkdirSync(EVIDENCE, { recursive: true });
  writeFileSync(join(EVIDENCE, `${name.replace(/[^\w-]+/g, '-')}.json`), JSON.stringify(content, null, 1));
}

/** The server's state goes with the run, so the logs and the histories of what is named or still open are saved first. */
async function keepHistories({ temporal, workers }: Stack, violations: string[]) {
  keep(
    'worker-logs',
    workers.map((worker) => worker.output().split('\n')),
  );
  const ids = new Set(
    violations
      .slice(0, 20)
      .join(' ')
      .match(/local\/job-\d+(@[\w:-]*\w)?/g),
  );
  for await (const open of temporal.workflow.list({ query: "ExecutionStatus = 'Running'" })) ids.add(open.workflowId);
  for (const id of ids) keep(id, await temporal.workflow.getHandle(id).fetchHistory().catch(String));
}

async function main() {
  const { values } = parseArgs({ options: { seed: { type: 'string', default: '1' } } });
  if (!/^\d+$/.test(values.seed)) throw new Error(`--seed takes a whole number, not "${values.seed}".`);
  const { default: setUp } = await import(join(ROOT, 'test/support/global-setup.mjs'));
  setUp({ rootDir: ROOT });
  for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

  const total = { firings: 0, ran: 0, kills: 0 };
  const problems: string[] = [];
  for (const homes of ['shared', 'separate'] as const) {
    console.log(`Seed ${values.seed}, two workers, ${homes} homes ...`);
    const { figures, violations, ledger } = await runChaos({ ...HALF, homes, seed: +values.seed }, keepHistories);
    console.log(figures, `${violations.length} violations`);
    keep(`ledger-${homes}`, ledger);
    problems.push(...violations);
    total.firings += figures.firings;
    total.ran += figures.ran;
    total.kills += figures.kills.workers + figures.kills.server;
  }
  if (total.firings < LEAST.firings || total.kills < LEAST.kills || total.ran < LEAST.shareRun * total.firings) {
    problems.push(`This proves too little. It takes ${JSON.stringify(LEAST)}; is the machine overloaded?`);
  }
  console.log(`${total.firings} firings, ${total.ran} of them run, ${total.kills} kills.`);
  console.log(problems.length > 0 ? `${problems.join('\n')}\nSee ${EVIDENCE}.` : 'Every promise held.');
  process.exit(problems.length > 0 ? 1 : 0);
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
