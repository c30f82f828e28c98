import { z } from 'zod';
import { instant } from '../../model/record';
import { type Preview, preview } from '../../schedule/preview';
import { PRESETS } from '../../schedule/presets';
import { listZones } from '../../schedule/zones';
import { operation } from '../operation';

const previewInput = z.strictObject({
  cron: z.string().max(500),
  timezone: z.string().max(100).optional(),
  after: z.iso.datetime({ offset: true }).optional(),
  count: z.int().min(1).max(100).default(5),
});

/** Apart from its operation, for callers that have no server. */
export const previewOf = ({ cron, after, ...options }: z.output<typeof previewInput>): Preview =>
  preview(cron, { ...options, after: after ? new Date(after) : undefined });

export const previewCron = operation({
  summary: 'Say a cron expression in words, and list its next firings.',
  route: { method: 'GET', path: '/preview' },
  input: previewInput,
  output: z.object({
    description: z.string(),
    timezone: z.string(),
    firings: z.array(z.object({ at: instant, local: z.string() })),
  }),
  handler: async (_context, input) => previewOf(input),
});

export const listPresets = operation({
  summary: 'List the preset schedules.',
  route: { method: 'GET', path: '/presets' },
  input: z.strictObject({}),
  output: z.array(z.object({ name: z.string(), cron: z.string(), description: z.string() })),
  handler: async () =>
    Object.entries(PRESETS).map(([name, cron]) => ({ name, cron, description: preview(cron, {}).description })),
});

export const listTimeZones = operation({
  summary: 'List the time zones.',
  route: { method: 'GET', path: '/zones' },
  input: z.strictObject({}),
  output: z.array(z.string()),
  handler: async () => listZones(),
});
