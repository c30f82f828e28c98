import { z } from 'zod';
import { DAY, formatDuration, parseDuration } from '../protocol/duration';
import { nearest } from '../text/spelling';
import { quote } from '../text/wording';
import type { Findings } from './findings';

export type Mapping = Record<string, unknown>;

export function isMapping(value: unknown): value is Mapping {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function toList(value: string | string[] | undefined): string[] | undefined {
  return value === undefined ? undefined : [...new Set([value].flat())];
}

export function withoutUndefined<Value extends object>(value: Value): Value {
  return Object.fromEntries(Object.entries(value).filter(([, field]) => field !== undefined)) as Value;
}

/** Words from other schedulers that spelling alone would not lead to the right key. */
const OTHER_WORDS = new Map([
  ['command', 'cmd'],
  ['run', 'cmd'],
  ['script', 'cmd'],
  ['steps', 'stages'],
  ['schedule', 'cron'],
  ['tz', 'timezone'],
  ['zone', 'timezone'],
  ['depends_on', 'needs'],
  ['dependsOn', 'needs'],
  ['environment', 'env'],
  ['automations', 'schedules'],
  ['jobs', 'schedules'],
]);

/** Fields that mean the same empty as absent, as when every item is commented out. */
const MAY_BE_EMPTY = new Set(['schedules', 'needs', 'secrets', 'env', 'resources', 'externalId', 'model', 'tenant']);

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping of fields',
  record: 'a mapping of names to values',
};

function intendedKey(key: string, known: string[]): string | undefined {
  const other = OTHER_WORDS.get(key);
  return other && known.includes(other) ? other : nearest(key, known);
}

function unknownKey(key: string, meant: string | undefined, known: string[]): string {
  const fix = meant ? `Did you mean "${meant}"?` : `The keys here are ${known.join(', ')}.`;
  return `Unknown key ${quote(key)}. ${fix}`;
}

function wrongKind(field: string, value: unknown, expected: string[]): string {
  const kinds = expected.map((kind) => KINDS[kind] ?? kind).join(' or ');
  if (value === undefined) return `${field} is missing. Add it, as ${kinds}.`;
  const fix = expected.includes('object') ? ' Write {} for one with no fields.' : '';
  if (value === null) return `${field} is empty. Give it ${kinds}, or remove it.${fix}`;
  return `${field} must be ${kinds}, not ${quote(value)}.${fix}${respelling(value, expected)}`;
}

function respelling(value: unknown, expected: string[]): string {
  if (expected.includes('string')) {
    const lines = Array.isArray(value) && value.length > 1 ? ' For several lines, put "|" after the key.' : '';
    return ` If it is meant as text, put it in quotes.${lines}`;
  }
  if (typeof value !== 'string') return '';
  const amount = expected.includes('number') && /^\$?(\d+(?:\.\d+)?) ?(?:usd|\$)?$/i.exec(value)?.[1];
  const bare = amount || (expected.includes('boolean') && /^(true|false)$/.exec(value)?.[0]);
  return bare ? ` Write just ${bare}, with no quotes.` : '';
}

function explain(issue: z.core.$ZodIssue, field: string): string {
  const { input } = issue;
  switch (issue.code) {
    case 'invalid_type':
      return wrongKind(field, input, [issue.expected]);
    case 'invalid_value': {
      const choices = [...new Set(issue.values.map(String))];
      if (input === null) return `${field} is empty. Use ${choices.join(' or ')}.`;
      const meant = choices.length > 1 && typeof input === 'string' ? nearest(input, choices) : undefined;
      if (meant) return `${field} cannot be ${quote(input)}. Did you mean "${meant}"?`;
      const otherwise = field === '"agent"' ? ' Run any other agent as a "cmd".' : '';
      return `${field} cannot be ${quote(input)}. Use ${choices.join(' or ')}.${otherwise}`;
    }
    case 'too_big': {
      const { length } = input as string | unknown[];
      const unit = issue.origin === 'string' ? 'characters' : 'items';
      return `${field} has ${length} ${unit}; the limit is ${issue.maximum}. Shorten it, or move the bulk to a file.`;
    }
    default:
      return Array.isArray(input) ? `${field} is an empty list. Add an item.` : `${quote(input)} ${issue.message}`;
  }
}

function report(issue: z.core.$ZodIssue, field: string, findings: Findings): void {
  const here = findings.at(...issue.path);
  const name = issue.path.findLast((step) => typeof step === 'string');
  const label = name === undefined ? field : quote(name);
  const subject = typeof issue.path.at(-1) === 'number' ? `An item of ${label}` : label;
  if (issue.code === 'invalid_key') return issue.issues.forEach((inner) => report(inner, subject, here));
  if (issue.code !== 'invalid_union') return here.add(explain(issue, subject));

  // The branch of the value's own kind knows best what is wrong with it.
  const expected = issue.errors.map(([first]) =>
    first?.code === 'invalid_type' && first.path.length === 0 ? first.expected : '',
  );
  const fitting = issue.errors[expected.indexOf('')];
  if (fitting) fitting.forEach((inner) => report(inner, subject, here));
  else here.add(wrongKind(subject, issue.input, expected));
}

export interface Fields<Value> {
  /** The fields that are sound, in the schema's order. */
  sound: Partial<Value>;
  /** Whether a field was given, soundly, wrongly or misspelt. One mistake then makes one problem. */
  has: (key: keyof Value & string) => boolean;
}

/** Checks field by field, so that the rules between fields can still run on the sound ones. */
export function readFields<Schema extends z.ZodObject>(
  schema: Schema,
  input: unknown,
  label: string,
  findings: Findings,
): Fields<z.output<Schema>> | undefined {
  if (!isMapping(input)) return findings.add(`${label} must be ${KINDS.object}, not ${quote(input)}.`);
  const known = Object.keys(schema.shape);
  const given = new Set<string>();
  for (const [key, value] of Object.entries(input)) {
    if (value === undefined) continue;
    const meant = known.includes(key) ? key : intendedKey(key, known);
    if (meant !== key) findings.at(key).add(unknownKey(key, meant, known));
    if (meant && (value !== null || !MAY_BE_EMPTY.has(key))) given.add(meant);
  }

  const sound: Mapping = {};
  for (const [key, field] of Object.entries<z.ZodType>(schema.shape)) {
    const value = input[key] === null && MAY_BE_EMPTY.has(key) ? undefined : input[key];
    const optional = field instanceof z.ZodOptional;
    if (value === undefined && (optional || given.has(key))) continue;
    const inner = optional ? field.unwrap() : field;
    if (inner instanceof z.ZodObject && isMapping(value)) {
      sound[key] = readFields(inner, value, quote(key), findings.at(key))?.sound;
      continue;
    }
    const result = field.safeParse(value, { reportInput: true });
    if (result.success) sound[key] = result.data;
    else for (const issue of result.error.issues) report(issue, quote(key), findings.at(key));
  }
  return { sound: sound as Partial<z.output<Schema>>, has: (key) => given.has(key) };
}

interface Bounds {
  min: number;
  max: number;
}

/** Waits end long before a run's record expires. */
export const WAIT: Bounds = { min: 1000, max: 7 * DAY };
/** The operator's ceiling is judged apart; this keeps a deadline within what a timer can hold. */
export const TIMEOUT: Bounds = { min: 1, max: 21 * DAY };

/** The duration as written, if it is one and within bounds. */
export function readDuration(value: unknown, { min, max }: Bounds, findings: Findings): string | undefined {
  if (value === undefined) return undefined;
  const text = typeof value === 'string' || typeof value === 'number' ? String(value).trim() : '';
  if (/^\d{1,15}(\.\d{1,15})?$/.test(text)) {
    return findings.add(`The duration ${text} needs a unit. Write ${text}s, ${text}m or ${text}h.`);
  }
  const ms = parseDuration(text);
  if (Number.isNaN(ms))
    return findings.add(`${quote(value)} is not a duration. Write one such as 90s, 15m, 1h30m or 2d.`);
  if (ms >= min && ms <= max) return text;
  return findings.add(`${quote(text)} is out of range. Use ${formatDuration(min)} to ${formatDuration(max)}.`);
}
