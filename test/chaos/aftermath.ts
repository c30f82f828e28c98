import { existsSync, readdirSync } from 'node:fs';
import { mapPooled } from '../../src/client/pool';
import { listAll, where } from '../../src/client/visibility';
import { Home } from '../../src/host/home';
import { connectSupervisor } from '../../src/supervisor/client';
import type { Stack } from '../support/stack';
import { replayFailures } from '../upgrade/replaying';

/** Runs that are open, those that lists hide included, and the workspaces and slots on each host. */
export async function findLeftovers({ matins }: Stack, homes: string[]) {
  const found = (await listAll(matins.context, [where.type('run'), where.open])).map(({ id }) => `run ${id}`);
  for (const home of [...new Set(homes)].map((root) => new Home(root))) {
    const work = home.path('work');
    found.push(...(existsSync(work) ? readdirSync(work) : []).map((name) => `workspace ${name}`));
    const supervisor = connectSupervisor({ folder: home.path('supervisor') });
    const slots = await supervisor.listSlots().finally(() => supervisor.close());
    found.push(...slots.map(({ runId }) => `slot ${runId}`));
  }
  return found;
}

/** The server's own reasons to run a task again: a message came as it closed, or it was restarted under it. */
const RETRIES = /UNHANDLED_COMMAND|RESET_STICKY_TASK_QUEUE|FORCE_CLOSE_COMMAND|FAILOVER_CLOSE_COMMAND/;

/** Reads every history for tasks that failed, and workflows that did for any reason but a stage, and replays each. */
export async function findWorkflowFaults({ temporal }: Stack) {
  const executions = [];
  for await (const execution of temporal.workflow.list({ query: "WorkflowType != 'hostCall'" })) {
    executions.push(execution);
  }
  const histories = await mapPooled(executions, async ({ workflowId, runId }) => ({
    workflowId,
    history: await temporal.workflow.getHandle(workflowId, runId).fetchHistory(),
  }));
  const faults = histories.flatMap(({ workflowId, history }) =>
    (history.events ?? [])
      .flatMap((event) => event.workflowTaskFailedEventAttributes ?? event.workflowExecutionFailedEventAttributes ?? [])
      .filter(({ failure }) => failure?.applicationFailureInfo?.type !== 'stage_failed')
      .map((failure) => JSON.stringify(failure))
      .filter((failure) => !RETRIES.test(failure))
      .map((failure) => `${workflowId} ${failure.slice(0, 600)}`),
  );
  return { histories: histories.length, faults: [...faults, ...(await replayFailures(histories))] };
}
