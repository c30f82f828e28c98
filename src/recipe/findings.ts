import { MatinsError, type Problem, type ProblemCode } from '../protocol/problems';
import { quote } from '../text/wording';

export type Path = readonly PropertyKey[];

export interface Finding {
  code: ProblemCode;
  message: string;
  path: Path;
}

/** Collects what is wrong, so that checking can go on and report everything at once. */
export class Findings {
  constructor(
    readonly all: Finding[] = [],
    private readonly path: Path = [],
  ) {}

  /** The same collection, seen from a field further in. */
  at(...path: Path): Findings {
    return new Findings(this.all, [...this.path, ...path]);
  }

  add(message: string, code: ProblemCode = 'invalid_recipe'): undefined {
    this.all.push({ code, message, path: this.path });
  }

  /** The result of `read`, or undefined once its refusal is noted. `code` replaces the refusal's own. */
  attempt<Value>(read: () => Value, code?: ProblemCode): Value | undefined {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof MatinsError)) throw error;
      return this.add(error.message, code ?? error.code);
    }
  }
}

function formatStep(step: PropertyKey): string {
  if (typeof step === 'number') return `[${step}]`;
  return /^[\w$-]{1,80}$/.test(String(step)) ? `.${String(step)}` : `[${quote(String(step))}]`;
}

export function toProblem({ code, message, path }: Finding): Problem {
  return { code, message, ...(path.length > 0 && { path: path.map(formatStep).join('').replace(/^\./, '') }) };
}
