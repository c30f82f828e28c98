import { z } from 'zod';
import { AGENT_NAMES } from '../protocol/definition';

export const MAX_STAGES = 50;
const MAX_PROMPT_LENGTH = 64_000;
/** Linux takes 128 KiB in one argument or variable, and a character can need three bytes. */
const MAX_COMMAND_LENGTH = 32_000;
const MAX_REPOS = 1000;

// Each custom message completes a sentence that begins with the bad value.
const text = (max: number): z.ZodString =>
  z
    .string()
    .max(max, { abort: true })
    .regex(/\S/, { error: 'is blank. Give it a value.', abort: true })
    .refine((value) => !value.includes('\0'), { error: 'holds a NUL character. Remove it.', abort: true });
const line = (max: number): z.ZodString =>
  text(max).refine((value) => !/\p{Cc}/u.test(value), {
    error: 'holds a line break or control character. Remove it.',
    abort: true,
  });

const oneOrMore = (item: z.ZodString, min: number, max: number): z.ZodUnion<[z.ZodString, z.ZodArray<z.ZodString>]> =>
  z.union([item, z.array(item).min(min).max(max)]);

const duration = z.string().meta({ examples: ['90s', '15m', '1h30m'] });
const dollars = z.number().positive('is not above 0. Give an amount in US dollars, or leave the field out.');
const hint = z.union([z.number().positive('is not above 0. Give an amount such as 2.'), line(40)]);
const insideCheckout = line(1000).refine(
  (path) => !/^(!?[/\\]|~\/|[a-z]:[/\\])|(^|[/\\])\.\.([/\\]|$)/i.test(path),
  'is not inside the checkout. Write it relative to the repo\'s root, without "..".',
);
// As one glob, `src/**, docs/**` matches nothing, and a stage would be skipped for ever.
const glob = insideCheckout.refine(
  (pattern) => !/,\s/.test(pattern),
  "has a comma and a space, which would have to be in a file's name. Write a list as [a, b], and choices as {a,b}.",
);
const variableName = z
  .string()
  .max(200, { abort: true })
  .regex(/^[A-Za-z_]\w*$/, 'is not a variable name. Use letters, digits and "_", and no digit first.')
  .refine((name) => !/^MATINS_/i.test(name), 'is reserved: Matins sets the MATINS_ variables. Choose another name.');
const variableText = z
  .string()
  .max(MAX_COMMAND_LENGTH)
  .refine((value) => !value.includes('\0'), 'holds a NUL character. Remove it.');

export const stageSchema = z.strictObject({
  name: z
    .string()
    .regex(
      /^[A-Za-z0-9][\w.-]{0,62}$/,
      'is not a stage name. Use up to 63 letters, digits, ".", "_" and "-", starting with a letter or digit.',
    )
    .describe('Unique in its schedule. It also names the output file, $MATINS_OUTPUTS/<name>.'),
  cmd: text(MAX_COMMAND_LENGTH).optional().describe("A shell command, run in the run's checkout. Give cmd or agent."),
  agent: z.enum(AGENT_NAMES).optional().describe('The coding agent to run. Run any other agent as a cmd.'),
  prompt: text(MAX_PROMPT_LENGTH).optional().describe('What the agent is asked to do. Give prompt or promptFile.'),
  promptFile: insideCheckout.optional().describe("A file that holds the prompt, relative to the repo's root."),
  model: line(200)
    .regex(/^[^-]/, 'starts with "-", so the agent would read it as an option. Give a model\'s name.')
    .optional()
    .describe("The model, as the agent's own CLI names it."),
  needs: oneOrMore(line(100), 0, MAX_STAGES).optional().describe('Stages that must pass first.'),
  if_changed: oneOrMore(glob, 1, 100)
    .optional()
    .describe('Globs. The stage is skipped when nothing matching has changed since the last success.'),
  gate: z.boolean().optional().describe('With true, exit 0 and blank stdout skips the stages that need this one.'),
  when: z.literal('failed').optional().describe('Run only if one of the needed stages failed.'),
  cooldown: duration.optional().describe('The least time between two starts of this stage.'),
  secrets: oneOrMore(variableName, 0, 100).optional().describe('Names of secrets. The operator grants the values.'),
  env: z
    .record(variableName, z.union([variableText, z.number(), z.boolean()]))
    .optional()
    .describe('Environment variables. They are stored in the clear, so keep keys in secrets.'),
  timeout: duration.optional().describe("This stage's own time limit, within the run's."),
  resources: z
    .strictObject({
      cpu: hint.optional().describe('Cores, such as 2.'),
      memory: hint.optional().describe('Memory, such as 4Gi.'),
    })
    .optional()
    .describe('Hints that are recorded and shown, not enforced.'),
});

/** A schedule as a recipe lists it. */
export const entrySchema = z.strictObject({
  name: z
    .string()
    .regex(
      /^[a-z0-9][a-z0-9_-]{0,62}$/,
      'is not a name. Use up to 63 lower-case letters, digits, "_" and "-", starting with a letter or digit.',
    )
    .describe("The automation's name. Its id is <scope>/<name>."),
  cron: z
    .string()
    .optional()
    .describe('Five cron fields, or @hourly, @daily, @weekly, @monthly or @yearly. Give cron or at.'),
  at: z.string().optional().describe('One ISO date and time. Without an offset it is read in the timezone.'),
  timezone: z.string().optional().describe('An IANA zone name such as Europe/Berlin. Default: UTC.'),
  enabled: z.boolean().optional().describe('With false it stays declared but does not fire. Default: true.'),
  repo: oneOrMore(z.string(), 1, MAX_REPOS)
    .optional()
    .describe("A git URL or path, or a list for one automation each. Not allowed in a repo's own recipe."),
  grace: duration.optional().describe('How late a firing may be picked up. Default: 1h with an agent, else 10m.'),
  queueTimeout: duration.optional().describe('How long a firing may wait for a slot or a quota. Default: 6h.'),
  timeout: duration.optional().describe("From the first stage's start. Default: 1h with an agent, else 6m."),
  spread: duration.optional().describe('Start at a stable offset within this window. Default: 0s.'),
  externalId: line(256).optional().describe('Your own key for the automation; filterable, and passed to stages.'),
  publish: z
    .strictObject({
      paths: oneOrMore(glob, 1, 100).optional().describe('Globs for the files that may be published.'),
      title: line(256).optional().describe("The pull request's title."),
      draft: z.boolean().optional().describe('Open the pull request as a draft.'),
    })
    .optional()
    .describe("Offer the run's change as a pull request. Write {} for the defaults."),
  budget: z
    .strictObject({
      runUsd: dollars.optional().describe('The most that one run may spend, in US dollars.'),
      monthUsd: dollars.optional().describe('The most that a calendar month of runs may spend, in US dollars.'),
    })
    .optional()
    .describe('Limits on what agents spend.'),
  stages: z.array(stageSchema).min(1).max(MAX_STAGES).describe('What a run does. Unrelated stages run side by side.'),
});

/** A schedule as the SDK takes it. */
export const scheduleSchema = entrySchema.extend({
  deduplicationKey: line(256).optional().describe('Creating again with the same key updates that automation.'),
});

export const recipeSchema = z.strictObject({
  $schema: z.string().optional().describe('Where editors find this schema.'),
  version: z.literal([2, '2']).optional().describe('The recipe format, which is 2.'),
  tenant: line(100).optional().describe('Who owns these schedules. An operator can hold all of a tenant at once.'),
  stages: z.unknown().optional().describe("Another tool's CI stages. Matins neither checks nor runs them."),
  schedules: z.array(entrySchema).optional().describe('The automations.'),
});

export type ScheduleInput = z.input<typeof scheduleSchema>;
export type StageInput = z.input<typeof stageSchema>;
