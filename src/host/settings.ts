import { closest } from 'fastest-levenshtein';
import { parse } from 'yaml';
import { z } from 'zod';
import { DEFAULT_POLICY, type Policy } from '../protocol/definition';
import { DAY, formatDuration, MINUTE, parseDuration, SECOND } from '../protocol/duration';
import { MatinsError, type Problem } from '../protocol/problems';
import { readIfThere } from './files';
import type { Home } from './home';

const MIB = 1024 * 1024;

function settingsSchema() {
  const duration = (least: number) =>
    z.coerce
      .string()
      .transform(parseDuration)
      .refine((ms) => ms >= least, `Use a duration of ${formatDuration(least)} or more, with its unit.`);
  const count = z.coerce.number('Use a whole number.').int('Use a whole number.').min(1, 'Use 1 or more.');
  const usd = z.coerce.number('Use a number of US dollars, such as 20.').min(0, 'Use 0 or more.');
  const split = (value: unknown): unknown =>
    Array.isArray(value)
      ? value
      : String(value)
          .split(/[\s,]+/)
          .filter(Boolean);
  const list = <T extends z.ZodType>(item: T) => z.preprocess(split, z.array(item)).default([]);
  const url = z.url({ protocol: /^https?$/, error: 'Use an http or https URL.' });
  // `fetch` refuses such a URL, in an error that repeats the password.
  const fetched = url.refine(
    (text) => !/^\w+:\/\/[^/?#]*@/.test(text),
    'Use a URL with no user name or password before its host.',
  );

  return z.strictObject({
    minInterval: duration(MINUTE).optional(),
    maxSchedules: count.optional(),
    maxTimeout: duration(SECOND).optional(),
    protectedTargets: list(z.coerce.string()),
    allowedRepos: list(z.coerce.string()),
    pollInterval: duration(SECOND).default(MINUTE),

    slots: count.default(32),
    agentSlots: count.default(2),
    catchUpPerMinute: count.default(25),
    hostTimeout: duration(SECOND).default(10 * MINUTE),

    sandbox: z.coerce
      .string()
      .pipe(z.stringbool({ error: 'Use on or off.' }))
      .default(true),
    sandboxPorts: list(count.max(65535, 'Use a port number.')),
    sandboxMounts: list(z.string().startsWith('/', 'Use absolute paths.')),
    sandboxBlockedHosts: list(z.string()),
    passEnv: list(z.string()),
    secretsDir: z.string().optional(),
    grants: list(z.string().regex(/^[^:]+:\w+(=\w+)?$/, 'Use REPO:NAME or REPO:NAME=VARIABLE.')),

    logLimit: z.coerce
      .string()
      .regex(/^\d+ *[kmg]i?b?$/i, 'Use a size such as 128MB.')
      .transform((size) => parseInt(size) * (/g/i.test(size) ? 1024 * MIB : /m/i.test(size) ? MIB : 1024))
      .default(128 * MIB),
    keepLogs: duration(SECOND).default(30 * DAY),

    dailyBudgetUsd: usd.optional(),
    defaultRunUsd: usd.default(5),
    prices: z
      .preprocess(
        (value): unknown => (typeof value === 'string' ? parse(value, { logLevel: 'silent' }) : value),
        z.record(z.string(), z.strictObject({ input: usd, cachedInput: usd.optional(), output: usd })),
      )
      .default({}),

    alertWebhook: fetched.optional(),
    alertFormat: z.enum(['json', 'slack'], 'Use json or slack.').optional(),
    pingUrl: fetched.optional(),

    token: z.string().min(16, 'Use 16 characters or more.').optional(),
    webhookSecret: z.string().optional(),
    allowedHosts: list(z.string()),
    temporalUi: url.optional(),
  });
}

/** Durations are in milliseconds and sizes in bytes. */
export type Settings = z.infer<ReturnType<typeof settingsSchema>>;

export const settingNames = (): string[] => Object.keys(settingsSchema().shape);

export const variableOf = (setting: string): string =>
  `MATINS_${setting.replace(/[A-Z]/g, (letter) => `_${letter}`).toUpperCase()}`;

function readSettingsFile(file: string): Record<string, unknown> {
  try {
    const content: unknown = parse(readIfThere(file) ?? '', { logLevel: 'error' });
    if (typeof content !== 'object' || Array.isArray(content)) throw new Error('Write one `name: value` to a line.');
    return Object.fromEntries(Object.entries(content ?? {}).filter(([, value]) => value !== null));
  } catch (error) {
    throw new MatinsError([{ code: 'invalid_settings', file, message: (error as Error).message }]);
  }
}

/** Reads settings.yaml, with each setting's variable laid over it. */
export function readSettings(home: Home, env: NodeJS.ProcessEnv = process.env): Settings {
  const schema = settingsSchema();
  const names = Object.keys(schema.shape);
  const file = home.path('settings.yaml');
  const overridden = names.filter((name) => env[variableOf(name)]?.trim());
  const overrides = Object.fromEntries(overridden.map((name) => [name, env[variableOf(name)]?.trim()]));
  const result = schema.safeParse({ ...readSettingsFile(file), ...overrides });
  if (result.success) return result.data;

  const problems = result.error.issues.flatMap((issue): Problem[] => {
    const code = 'invalid_settings';
    if (issue.code === 'unrecognized_keys' && issue.path.length === 0) {
      return issue.keys.map((key) => ({
        code,
        file,
        message: `"${key}" is no setting. Did you mean "${closest(key, names)}"?`,
      }));
    }
    const name = String(issue.path[0]);
    const place = overridden.includes(name) ? { path: variableOf(name) } : { file, path: issue.path.join('.') };
    return [{ code, ...place, message: issue.message }];
  });
  throw new MatinsError(problems);
}

/** The rules for recipes: what is set here, and otherwise `fallback`, which for a client is the workers' own. */
export function policyOf(settings: Settings, fallback: Policy = DEFAULT_POLICY): Policy {
  return {
    minIntervalMs: settings.minInterval ?? fallback.minIntervalMs,
    maxSchedules: settings.maxSchedules ?? fallback.maxSchedules,
    maxTimeoutMs: settings.maxTimeout ?? fallback.maxTimeoutMs,
    protectedTargets: [...new Set([...settings.protectedTargets, ...fallback.protectedTargets])],
  };
}
