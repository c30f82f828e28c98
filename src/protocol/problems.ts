export const PROBLEM_CODES = [
  'invalid_cron',
  'unknown_timezone',
  'too_frequent',
  'too_many_schedules',
  'duplicate_name',
  'unknown_stage',
  'stage_cycle',
  'forbidden_stage',
  'already_exists',
  'invalid_recipe',
  'invalid_input',
  'invalid_settings',
  'not_found',
  'ambiguous',
  'overlap',
  'held',
  'repo_owned',
  'checkout_failed',
  'unauthorized',
  'unavailable',
] as const;

export type ProblemCode = (typeof PROBLEM_CODES)[number];

/** One thing that is wrong. The message holds the bad value and the fix. */
export interface Problem {
  code: ProblemCode;
  message: string;
  /** The field, as `schedules[0].stages[1].cmd`. */
  path?: string;
  file?: string;
  line?: number;
}

/** A refusal. `code` is the first problem's; `errors` has them all. */
export class MatinsError extends Error {
  override readonly name = 'MatinsError';
  readonly code: ProblemCode;
  readonly errors: Problem[];

  constructor(errors: Problem[]) {
    super(errors.map((problem) => problem.message).join('\n'));
    this.code = errors[0]?.code ?? 'invalid_input';
    this.errors = errors;
  }
}

export function refusal(code: ProblemCode, message: string, path?: string): MatinsError {
  return new MatinsError([{ code, message, ...(path && { path }) }]);
}

export function describeProblem({ file, line, path, code, message }: Problem): string {
  const place = [file, line].filter((part) => part !== undefined).join(':');
  return [place, path, `${message} [${code}]`].filter(Boolean).join(': ');
}
