import { type Checkout, granteeOf, keyholderOf } from '../../src/protocol/host';
import type { Change, PublishRequest } from '../../src/protocol/publish';
import { durationOf } from '../../src/protocol/run';
import { costOf } from '../../src/rules/budget';
import { CANCELLED, inOrderOfEnding, type Verdict } from '../../src/rules/stages';
import { causeOf } from '../toolkit';
import type { Admitted } from './execution';

/** Keeps the run's change for `matins diff`, and offers it as a pull request if the schedule says so. */
export async function conclude(
  admitted: Admitted,
  checkout: Checkout,
  verdict: Verdict,
  treesChecked: Map<string, string | undefined>,
): Promise<Verdict> {
  const { run, host, definition } = admitted;
  const publishing = verdict.status === 'succeeded' && definition.schedule.publish !== undefined;
  const { commit, mirror } = checkout;
  if (!publishing) run.decide(verdict);
  try {
    const change = await host.call((at) => at.keepChange(run.id, keyholderOf(definition), { commit, mirror }), {
      summary: 'For matins diff',
    });
    if (change) run.record.diff = { files: change.files, insertions: change.insertions, deletions: change.deletions };
    if (!publishing) return verdict;
    if (run.cancelled) return CANCELLED;
    if (!change) {
      run.record.publish = { outcome: 'unchanged', url: null, message: 'The stages changed nothing.' };
    } else {
      const request = publishRequest(admitted, checkout, change, treesChecked);
      run.record.publish = await host.call((at) => at.publish(request, granteeOf(definition)), {
        summary: `To the branch matins/${definition.schedule.name}`,
      });
    }
  } catch (error) {
    if (!run.record.diff) run.record.changeLost = causeOf(error);
    if (!publishing) run.record.message ??= `The change could not be kept: ${causeOf(error)}`;
    run.decide({ status: 'failed', reason: 'publish_failed', message: causeOf(error) }, Date.now());
  }
  run.decide(verdict, Date.now());
  return verdict;
}

function publishRequest(
  { run, definition }: Admitted,
  checkout: Checkout,
  change: Change,
  treesChecked: Map<string, string | undefined>,
): PublishRequest {
  const { stages } = run.record;
  return {
    automation: definition.id,
    name: definition.schedule.name,
    runId: run.id,
    url: checkout.url,
    baseBranch: checkout.branch,
    commit: checkout.commit,
    change,
    options: definition.schedule.publish ?? {},
    answer:
      inOrderOfEnding(stages)
        .flatMap(({ answer }) => answer || [])
        .join('\n\n') || null,
    costUsd: costOf(stages),
    stages: stages.map((stage) => ({
      name: stage.name,
      kind: stage.agent ? 'agent' : 'cmd',
      status: stage.status,
      durationMs: durationOf(stage),
    })),
    checkedBy: stages
      .filter(({ name, agent }) => !agent && treesChecked.get(name) === change.tree)
      .map(({ name }) => name),
    rehearsal: run.input.rehearsal === true,
  };
}
