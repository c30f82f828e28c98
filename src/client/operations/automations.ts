import { resolve } from 'node:path';
import { z } from 'zod';
import { budgetWarnings, worstCaseMonthUsd } from '../../insight/spend';
import { groupBy } from '../../insight/totals';
import { policyOf } from '../../host/settings';
import { type Automation, automationSchema } from '../../model/automation';
import { AUTOMATION_MESSAGES, type AutomationMemo, type ChangeAnswer, describeOwner } from '../../protocol/automation';
import type { Definition, Owner, Policy } from '../../protocol/definition';
import { MatinsError, refusal } from '../../protocol/problems';
import { defineSchedule } from '../../recipe/check';
import { readRecipe } from '../../recipe/read';
import { scheduleSchema } from '../../recipe/schema';
import {
  awaitAutomationsListed,
  findAutomation,
  listAutomations,
  matchAutomations,
  presentAutomation,
} from '../automations';
import { type Context, readControl, update } from '../context';
import { automationId, automationPattern, operation, type Page, pageOf, paging, text } from '../operation';
import { mapPooled } from '../pool';
import { reconcile, type Reconciled } from '../reconcile';
import { where } from '../visibility';
import { listWorkers, NO_WORKER, requireWorker } from '../workers';

const key = z.string().min(1).max(200);
const extras = {
  deduplicationKey: key.optional().describe('If an automation has this key, it is updated instead.'),
  tenant: key.optional().describe('Whose automation this is, for holds.'),
};

const policyFor = async (context: Context): Promise<Policy> =>
  policyOf(context.settings, (await readControl(context)).policy);

async function define(
  context: Context,
  schedule: unknown,
  owner: Owner,
  facts: Pick<Definition, 'tenant' | 'deduplicationKey'>,
): Promise<Definition[]> {
  const options = {
    owner,
    policy: await policyFor(context),
    now: Date.now(),
    baseFolder: process.cwd(),
    tenant: facts.tenant,
  };
  return defineSchedule(schedule, options).map((definition) => ({
    ...definition,
    deduplicationKey: facts.deduplicationKey,
  }));
}

function refuseRepoOwned({ definition: { id, owner } }: AutomationMemo, action: string): void {
  if (owner.kind !== 'repo') return;
  throw refusal(
    'repo_owned',
    `${id} belongs to ${describeOwner(owner)}. To ${action} it, change that recipe; or pause it.`,
  );
}

const changedSchema = z.object({
  automations: z.array(automationSchema),
  going: z.array(z.string()).describe('Runs that had started already. They go on.'),
});

async function changeAll(
  context: Context,
  memos: AutomationMemo[],
  message: string,
): Promise<{ automations: Automation[]; going: string[] }> {
  await requireWorker(context);
  const answers = await mapPooled(memos, ({ definition }) => update<ChangeAnswer>(context, definition.id, message));
  await awaitAutomationsListed(context, answers);
  return { automations: answers.map(presentAutomation), going: answers.flatMap(({ going }) => going) };
}

export const createAutomation = operation({
  summary: 'Create an automation. With a list of repos, one for each; `ids` names them all.',
  route: { method: 'POST', path: '/automations' },
  input: z.looseObject(extras),
  documentedInput: () => scheduleSchema.extend(extras),
  output: automationSchema,
  async handler(context, { deduplicationKey, tenant, ...schedule }): Promise<Automation & { ids: string[] }> {
    const alike = deduplicationKey ? await listAutomations(context, [where.is('key', deduplicationKey)]) : [];
    const keyed = alike.filter(({ definition }) => definition.deduplicationKey === deduplicationKey);
    // An id cannot change, so the automation that has the key keeps its name.
    const name = keyed[0]?.definition.schedule.name ?? schedule.name;
    const definitions = await define(context, { ...schedule, name }, { kind: 'api' }, { tenant, deduplicationKey });
    const moved = keyed.find(({ definition }) => !definitions.some(({ id }) => id === definition.id));
    if (moved) {
      throw refusal(
        'already_exists',
        `${moved.definition.id} has this key and another repo. Delete it first.`,
        'deduplicationKey',
      );
    }
    const results = await reconcile(context, definitions, { onlyNew: true });
    return { ...presentAutomation(results[0]!.memo), ids: definitions.map(({ id }) => id) };
  },
});

export const updateAutomation = operation({
  summary: 'Change some fields of an automation. Null puts a field back to its default.',
  route: { method: 'PATCH', path: '/automations/{id}' },
  input: z.looseObject({ id: automationId }),
  documentedInput: () => scheduleSchema.partial().extend({ id: automationId }),
  output: automationSchema,
  async handler(context, { id, ...changes }): Promise<Automation> {
    const memo = await findAutomation(context, id);
    refuseRepoOwned(memo, 'edit');
    const { definition } = memo;
    const otherTiming = changes.cron ? { at: null } : changes.at ? { cron: null } : {};
    const given = Object.entries(changes).filter(([, value]) => value !== undefined);
    const fields = Object.entries({ ...definition.schedule, ...otherTiming, ...Object.fromEntries(given) });
    const schedule = Object.fromEntries(fields.filter(([, value]) => value !== null));
    const definitions = await define(context, schedule, definition.owner, definition);
    if (definitions.length !== 1 || definitions[0]?.id !== definition.id) {
      throw refusal(
        'invalid_input',
        `The name and repo of ${definition.id} make its id. Create a new automation to change them.`,
      );
    }
    return presentAutomation((await reconcile(context, definitions))[0]!.memo);
  },
});

/** A file that was moved looks the same as another that happens to use the names, so this is said and not refused. */
function takeovers(results: Reconciled[]): string[] {
  const taken = results.flatMap(({ memo, takenFrom }) =>
    takenFrom ? [{ id: memo.definition.id, from: takenFrom.kind === 'file' ? takenFrom.source : 'the API' }] : [],
  );
  return [...groupBy(taken, ({ from }) => from)].map(
    ([from, group]) => `This file has taken over from ${from}: ${group.map(({ id }) => id).join(', ')}.`,
  );
}

export const applyFile = operation({
  summary: "Make the operator's automations match a recipe file.",
  input: z.object({ file: z.string().min(1), text: z.string() }),
  output: z.object({
    changes: z.array(automationSchema.extend({ change: z.string(), worstCaseMonthUsd: z.number().nullable() })),
    warnings: z.array(z.string()),
  }),
  async handler(context, { file, text: recipe }) {
    const now = Date.now();
    const owner = { kind: 'file', source: resolve(file) } as const;
    const { definitions, problems } = readRecipe(recipe, { file, owner, policy: await policyFor(context), now });
    if (problems.length > 0) throw new MatinsError(problems);

    const former = await listAutomations(context, [where.is('source', owner.source)]);
    const formerIds = former.map(({ definition }) => definition.id);
    const results = await reconcile(context, definitions, { formerIds, formerOwner: 'file' });
    const changes = results.map(({ change, memo }) => ({
      change,
      ...presentAutomation(memo),
      worstCaseMonthUsd: change === 'disabled' ? 0 : worstCaseMonthUsd(memo.definition, now),
    }));
    const idle = (await listWorkers(context)).length === 0 ? [`Nothing will fire yet. ${NO_WORKER}`] : [];
    const warnings = [...idle, ...takeovers(results), ...budgetWarnings(definitions, context.settings.prices)];
    return { changes, warnings };
  },
});

export const getAutomation = operation({
  summary: 'Read one automation.',
  route: { method: 'GET', path: '/automations/{id}' },
  input: z.strictObject({ id: automationId }),
  output: automationSchema,
  handler: async (context, { id }) => presentAutomation(await findAutomation(context, id)),
});

export const listAutomationsPage = operation({
  summary: 'List automations, in the order of their ids.',
  route: { method: 'GET', path: '/automations' },
  input: z.strictObject({
    repo: text.optional(),
    externalId: text.optional(),
    tenant: text.optional(),
    ...paging,
    limit: z.int().min(1).max(100_000).default(100),
  }),
  output: pageOf(automationSchema),
  async handler(context, { repo, externalId, tenant, limit, cursor = '' }): Promise<Page<Automation>> {
    const all = await listAutomations(context, [where.is('repo', repo), where.is('externalId', externalId)]);
    const rest = all.filter(
      ({ definition }) => definition.id > cursor && (tenant ?? definition.tenant) === definition.tenant,
    );
    const items = rest.slice(0, limit).map(presentAutomation);
    return { items, nextCursor: rest.length > limit ? (items.at(-1)?.id ?? null) : null };
  },
});

export const pauseAutomations = operation({
  summary: 'Stop automations from firing. A run that waits for its instant is stopped; one that is going goes on.',
  route: { method: 'POST', path: '/automations/{id}/deactivate' },
  input: z.strictObject({ id: automationPattern }),
  output: changedSchema,
  handler: async (context, { id }) =>
    changeAll(context, await matchAutomations(context, id), AUTOMATION_MESSAGES.pause),
});

export const resumeAutomations = operation({
  summary: 'Let paused automations fire again, from their next instant on.',
  route: { method: 'POST', path: '/automations/{id}/activate' },
  input: z.strictObject({ id: automationPattern }),
  output: changedSchema,
  handler: async (context, { id }) =>
    changeAll(context, await matchAutomations(context, id), AUTOMATION_MESSAGES.resume),
});

export const deleteAutomation = operation({
  summary: "Delete one of the operator's own automations. A run in flight finishes, and records stay.",
  route: { method: 'DELETE', path: '/automations/{id}' },
  input: z.strictObject({ id: automationId }),
  output: z.object({ id: z.string(), going: changedSchema.shape.going }),
  async handler(context, { id }) {
    const memo = await findAutomation(context, id);
    if (!memo.standing.retired) refuseRepoOwned(memo, 'remove');
    const { going } = await changeAll(context, [memo], AUTOMATION_MESSAGES.delete);
    return { id: memo.definition.id, going };
  },
});
