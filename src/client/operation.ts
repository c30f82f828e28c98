import { z } from 'zod';
import { MatinsError } from '../protocol/problems';
import type { Context } from './context';

export interface Route {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Under /api/v1. `{name}` is a field of the input; the others come from the query (GET, DELETE) or the body. */
  path: string;
}

/** Something a user can ask for, defined once. The SDK, the CLI, REST and MCP are all thin over these. */
export interface Operation<Input extends z.ZodType = z.ZodType, Output = unknown> {
  summary: string;
  route?: Route;
  input: Input;
  /** For documentation, where the handler checks more than `input` does so as to give a recipe's own codes. */
  documentedInput?: () => z.ZodType;
  output: z.ZodType;
  handler(context: Context, input: z.output<Input>): Promise<Output>;
}

export const operation = <Input extends z.ZodType, Output>(
  definition: Operation<Input, Output>,
): Operation<Input, Output> => definition;

/** For the slips that people make at a command line. Zod's own words serve for the rest. */
function inPlainWords(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code === 'invalid_type' && issue.input === undefined) return 'This is required.';
  if (issue.code === 'too_small' && issue.origin === 'string') return 'This cannot be empty.';
  if (issue.code === 'too_big' && issue.origin === 'string') return `Use at most ${issue.maximum} characters.`;
  return undefined;
}

export function checkInput<Input extends z.ZodType>(schema: Input, input: unknown): z.output<Input> {
  const parsed = schema.safeParse(input ?? {}, { error: inPlainWords });
  if (parsed.success) return parsed.data;
  throw new MatinsError(
    parsed.error.issues.map(({ message, path }) => ({
      code: 'invalid_input',
      message,
      path: path.join('.') || undefined,
    })),
  );
}

export const text = z.string().trim().min(1).max(500);
export const automationId = text.describe('An automation id such as `api/deps`, or a name that is unique.');
export const automationPattern = text.describe('An automation id, a unique name, or a glob such as `*/deps`.');
export const runId = text.describe('A run id such as `api/deps@2027-01-04T14:00:00Z`.');

export const MAX_PAGE = 1000;
export const paging = {
  limit: z.int().min(1).max(MAX_PAGE).default(50),
  cursor: z.string().max(4000).optional().describe('The `nextCursor` of the page before.'),
};

export interface Page<Item> {
  items: Item[];
  nextCursor: string | null;
}

export const pageOf = (item: z.ZodType): z.ZodType =>
  z.object({ items: z.array(item), nextCursor: z.string().nullable() });
