import type { Matins } from '../client/matins';
import { inspectNamespace, retentionCommand } from '../client/namespace';
import { connect } from '../index';
import type { Automation } from '../model/automation';
import type { Repo } from '../model/fleet';
import { describeProblem, MatinsError } from '../protocol/problems';
import { someOf } from '../text/wording';
import { type Check, fromMessage, ok, problem, warning } from './check';

export interface Fleet {
  checks: Check[];
  /** Those that are enabled. */
  automations: Automation[];
  repos: Repo[];
}

async function checkWorkers(matins: Matins): Promise<Check> {
  const { workers, overdue, healthy } = await matins.status();
  if (healthy) return ok('workers', someOf(workers.map(({ identity }) => identity)) || 'A worker answers.');
  return workers.length === 0
    ? problem('workers', 'No worker answers, so nothing fires.', 'Start one with `matins up` or `matins worker`.')
    : problem(
        'workers',
        `Firings are overdue: ${someOf(overdue)}.`,
        "Read the workers' logs, and restart any that is stuck.",
      );
}

function checkRetention(days: number, namespace: string): Check {
  const detail = `Records are kept for ${days} days.`;
  const fix = `Scores cover 30. Run \`${retentionCommand(namespace)}\`.`;
  return days >= 30 ? ok('retention', detail) : warning('retention', detail, fix);
}

const checkRecipe = ({ name, errors: [first] }: Repo): Check[] =>
  first
    ? [problem(`recipe ${name}`, describeProblem(first), 'Mend it and push; `matins repo list` has every error.')]
    : [];

async function read(matins: Matins, fleet: Fleet): Promise<void> {
  const { options, namespace } = matins.context.server;
  const found = await inspectNamespace(matins.context);
  const setUp = 'Run `matins setup`.';
  fleet.checks.push(ok('server', `${options.address} answers.`));
  if (!found) return void fleet.checks.push(problem('namespace', `"${namespace}" does not exist.`, setUp));
  fleet.checks.push(checkRetention(found.retentionDays, namespace));
  const missing = found.missingAttributes.join(', ');
  if (missing) return void fleet.checks.push(problem('search attributes', `"${namespace}" lacks ${missing}.`, setUp));

  const [workers, automations, repos] = await Promise.all([
    checkWorkers(matins),
    matins.automations.list(),
    matins.repos.list(),
  ]);
  fleet.checks.push(ok('search attributes', `"${namespace}" has them all.`), workers, ...repos.flatMap(checkRecipe));
  fleet.automations = automations.filter(({ enabled }) => enabled);
  fleet.repos = repos;
}

/** Checks the server, and learns from it what this worker has to be able to run. */
export async function readFleet(): Promise<Fleet> {
  const fleet: Fleet = { checks: [], automations: [], repos: [] };
  try {
    const matins = await connect();
    await read(matins, fleet).finally(() => matins.close());
  } catch (error) {
    if (!(error instanceof MatinsError)) throw error;
    fleet.checks.push(fromMessage('server', 'problem', error.message));
  }
  return fleet;
}
