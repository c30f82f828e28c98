import { isDeepStrictEqual } from 'node:util';
import { WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError } from '@temporalio/client';
import {
  AUTOMATION_MESSAGES,
  automationAttributes,
  type AutomationMemo,
  type ChangeAnswer,
  newStanding,
  ownershipProblem,
} from '../protocol/automation';
import type { Definition, Owner } from '../protocol/definition';
import { SECOND } from '../protocol/duration';
import { attributePairs, QUEUES } from '../protocol/names';
import { MatinsError, refusal } from '../protocol/problems';
import { awaitAutomationsListed, nextStart, readAutomation } from './automations';
import { type Context, update, within } from './context';
import { mapPooled } from './pool';
import { requireWorker } from './workers';

export interface Reconciled {
  change: 'created' | 'updated' | 'unchanged' | 'restored' | 'disabled';
  memo: AutomationMemo;
  /** Who had it, if it was in use by another. */
  takenFrom?: Owner;
}

interface Step {
  change: Reconciled['change'];
  definition: Definition;
  existing?: AutomationMemo;
}

function changeTo(existing: AutomationMemo | undefined, definition: Definition): Reconciled['change'] {
  if (!existing || existing.standing.deleted) return 'created';
  if (existing.standing.retired) return 'restored';
  return isDeepStrictEqual(existing.definition, JSON.parse(JSON.stringify(definition))) ? 'unchanged' : 'updated';
}

/**
 * Makes the automations match `definitions`, and disables those of `formerIds` that are no longer among them.
 * Nothing is written unless all of it can be, and running it again finishes what was cut short.
 */
export async function reconcile(
  context: Context,
  definitions: Definition[],
  options: { formerIds?: string[]; formerOwner?: 'repo' | 'file'; onlyNew?: boolean } = {},
): Promise<Reconciled[]> {
  const steps = await mapPooled(definitions, async (definition): Promise<Step> => {
    const existing = await readAutomation(context, definition.id);
    return { change: changeTo(existing, definition), definition, existing };
  });
  const problems = steps.flatMap(({ change, existing, definition }) => {
    const sameKey =
      definition.deduplicationKey && definition.deduplicationKey === existing?.definition.deduplicationKey;
    const taken = options.onlyNew && change !== 'created' && !sameKey ? alreadyExists(definition).errors : [];
    return (existing && ownershipProblem(existing, definition)) ?? taken;
  });
  if (problems.length > 0) throw new MatinsError(problems);

  const wanted = new Set(definitions.map(({ id }) => id));
  const former = await mapPooled(
    (options.formerIds ?? []).filter((id) => !wanted.has(id)),
    (id) => readAutomation(context, id),
  );
  for (const existing of former) {
    if (!existing || existing.standing.retired || existing.standing.deleted) continue;
    const { definition } = existing;
    if (definition.owner.kind === options.formerOwner) steps.push({ change: 'disabled', definition, existing });
  }

  if (steps.some(({ change, existing }) => existing && change !== 'unchanged')) await requireWorker(context);
  const results = await mapPooled(steps, async (step) => ({
    change: step.change,
    memo: await take(context, step, options.onlyNew),
    takenFrom: otherOwner(step),
  }));
  await awaitAutomationsListed(
    context,
    results.filter(({ change }) => change !== 'unchanged').map(({ memo }) => memo),
  );
  return results;
}

function otherOwner({ change, definition, existing }: Step): Owner | undefined {
  const owner = existing?.definition.owner;
  return change === 'updated' && !isDeepStrictEqual(owner, definition.owner) ? owner : undefined;
}

const alreadyExists = ({ id }: Definition): MatinsError =>
  refusal('already_exists', `${id} already exists. Update it, pick another name, or give a deduplicationKey.`, 'name');

async function take(
  context: Context,
  { change, definition, existing }: Step,
  onlyNew = false,
): Promise<AutomationMemo> {
  if (existing && change === 'unchanged') return existing;
  if (change === 'disabled') return update<ChangeAnswer>(context, definition.id, AUTOMATION_MESSAGES.retire);
  const put = (): Promise<ChangeAnswer> => update(context, definition.id, AUTOMATION_MESSAGES.put, definition);
  try {
    if (existing) return await put();
  } catch (error) {
    // A deleted automation closes by itself, and may just have.
    if (!(error instanceof WorkflowNotFoundError)) throw error;
  }
  try {
    return await start(context, definition);
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    if (onlyNew && !definition.deduplicationKey) throw alreadyExists(definition);
    return put();
  }
}

async function start(context: Context, definition: Definition): Promise<AutomationMemo> {
  const memo = { definition, standing: newStanding(Date.now()) };
  await within(context, 30 * SECOND, () =>
    context.temporal.workflow.start('automation', {
      workflowId: definition.id,
      taskQueue: QUEUES.main,
      args: [memo],
      memo,
      staticSummary: 'A Matins automation. Its next firing is in the current details.',
      typedSearchAttributes: attributePairs({ ...automationAttributes(memo), dueAt: nextStart(memo, Date.now()) }),
    }),
  );
  return memo;
}
