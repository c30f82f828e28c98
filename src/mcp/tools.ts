import type { ToolAnnotations } from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import type { Matins } from '../client/matins';
import { automationId, checkInput, type Operation } from '../client/operation';
import { type OperationName, OPERATIONS, perform } from '../client/operations';
import { previewCron, previewOf } from '../client/operations/calendar';
import { automationSchema } from '../model/automation';

export interface Answer {
  facts: object;
  /** What a stage printed. It is kept apart from the facts, and marked as data. */
  log?: string;
}

export interface Tool {
  description: string;
  input: z.ZodType;
  annotations: ToolAnnotations;
  run(connected: () => Promise<Matins>, input: unknown): Promise<Answer>;
}

const reads = (title: string): ToolAnnotations => ({ title, readOnlyHint: true, openWorldHint: false });
const toggles = (title: string): ToolAnnotations => ({
  title,
  readOnlyHint: false,
  destructiveHint: false,
  idempotentHint: true,
  openWorldHint: false,
});
/** Stages run commands, spend money and push branches, so a client should ask first. */
const runsStages = (title: string): ToolAnnotations => ({
  title,
  readOnlyHint: false,
  destructiveHint: true,
  idempotentHint: false,
  openWorldHint: true,
});

function over(name: OperationName, annotations: ToolAnnotations, advice = ''): Tool {
  const operation: Operation = OPERATIONS[name];
  return {
    description: `${operation.summary} ${advice}`.trim(),
    input: operation.documentedInput?.() ?? operation.input,
    annotations,
    run: async (connected, input) => ({ facts: await perform((await connected()).context, name, input) }),
  };
}

/** What the fleet's list says of each automation. */
const brief = automationSchema
  .pick({
    id: true,
    description: true,
    timezone: true,
    enabled: true,
    paused: true,
    nextRun: true,
    lastRun: true,
    failureStreak: true,
  })
  .strip();

const statusInput = z.strictObject({ id: automationId.optional() });
const fleetInput = OPERATIONS.digest.input.extend({
  repo: OPERATIONS['automations.list'].input.shape.repo.describe(
    'List only the automations of the repo with this short name.',
  ),
});
const FOLLOW = 'It answers at once; follow the run with matins_diagnose.';

export const TOOLS: Record<string, Tool> = {
  matins_status: {
    description:
      "With `id`: one automation's schedule, next firing, scores over 30 days, recent runs and open alerts. Without: whether the scheduler itself is well.",
    input: statusInput,
    annotations: reads('Status of an automation or the scheduler'),
    async run(connected, input) {
      const { id } = checkInput(statusInput, input);
      const matins = await connected();
      if (id === undefined) return { facts: await matins.status() };
      const automation = await matins.automations.get(id);
      const [[scores], openAlerts] = await Promise.all([
        matins.scores({ automation: automation.id, recent: 10 }),
        matins.alerts({ automation: automation.id, open: true }),
      ]);
      return { facts: { automation, scores, openAlerts } };
    },
  },
  matins_fleet_status: {
    description:
      'Start here. What needs a person across all repos, the totals of the last day, and the automations, failing ones first.',
    input: fleetInput,
    annotations: reads('Status of the fleet'),
    async run(connected, input) {
      const { hours, repo } = checkInput(fleetInput, input);
      const matins = await connected();
      const [{ since, attention, totals, costUsd, runsOfUnknownCost }, all] = await Promise.all([
        matins.digest({ hours }),
        matins.automations.list({ repo }),
      ]);
      const healthy = !attention.some(({ kind }) => kind === 'scheduler');
      const automations = all
        .sort((one, other) => other.failureStreak - one.failureStreak)
        .map((automation) => brief.parse(automation));
      return {
        facts: {
          healthy,
          attention,
          since,
          totals,
          costUsd,
          runsOfUnknownCost,
          automationCount: all.length,
          automations,
        },
      };
    },
  },
  matins_diagnose: {
    ...over('why', reads('Explain a run or an automation')),
    async run(connected, input) {
      const { lastLines, ...facts } = await perform((await connected()).context, 'why', input);
      return { facts, log: lastLines };
    },
  },
  matins_preview: {
    ...over('calendar.preview', reads('Preview a schedule'), 'Use it to check a schedule before matins_create.'),
    run: async (_connected, input) => ({ facts: previewOf(checkInput(previewCron.input, input)) }),
  },
  matins_create: over(
    'automations.create',
    runsStages('Create an automation'),
    'Its stages then run unattended at every firing.',
  ),
  matins_pause: over('automations.pause', toggles('Pause automations')),
  matins_resume: over('automations.resume', toggles('Resume automations')),
  matins_trigger: over('automations.trigger', runsStages('Run an automation now'), FOLLOW),
  matins_rerun: over(
    'runs.rerun',
    runsStages('Rerun a run'),
    `It takes a run id: a repo and a commit do not name one run. ${FOLLOW}`,
  ),
};
