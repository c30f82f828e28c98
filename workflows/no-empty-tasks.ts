import { defaultPayloadConverter } from '@temporalio/common';
import type { ConcludeActivationInput, WorkflowInterceptorsFactory } from '@temporalio/workflow';

type Command = ConcludeActivationInput['commands'][number];

/** A query's answer and an update's rejection exist only live, so a replay must decide the same without them. */
const isInHistory = ({ respondToQuery, updateResponse }: Command): boolean =>
  !respondToQuery && !updateResponse?.rejected;

/** Removes a key that no memo has. */
const harmlessCommand = (): Command => ({
  modifyWorkflowProperties: { upsertedMemo: { fields: { nothing: defaultPayloadConverter.toPayload(undefined) } } },
});

/**
 * Gives every workflow task at least one command. Temporal's core takes an empty task for a heartbeat, so a worker that
 * loads the history along with a new update runs that task's events together with the update, and a replay runs them
 * apart. The workflow then jams as nondeterministic.
 */
export const interceptors: WorkflowInterceptorsFactory = () => {
  // A task that runs a local activity is a real heartbeat or has a marker.
  let localActivities = 0;
  let owesCommand = false;
  return {
    internals: [
      {
        activate(input, next) {
          const jobs = input.activation.jobs ?? [];
          owesCommand ||= localActivities === 0 && jobs.some((job) => !job.queryWorkflow && !job.doUpdate);
          localActivities -= jobs.filter((job) => job.resolveActivity?.isLocal).length;
          next(input);
        },
        concludeActivation({ commands }, next) {
          localActivities += commands.filter((command) => command.scheduleLocalActivity).length;
          const isEmpty = owesCommand && !commands.some(isInHistory);
          owesCommand = false;
          return next({ commands: isEmpty ? [...commands, harmlessCommand()] : commands });
        },
      },
    ],
  };
};
