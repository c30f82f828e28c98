import type { Matins } from '../../../client/matins';
import { connect } from '../../../index';
import type { Hold } from '../../../model/fleet';
import { withProgress } from '../../terminal/output';

/** Gives a command its connection. With `doing`, a slow answer shows progress. */
export function connected<Input, Answer>(
  doing: string | undefined,
  command: (matins: Matins, input: Input) => Promise<Answer>,
): (input: Input) => Promise<Answer> {
  return async (input) => {
    const matins = await withProgress('Connecting to Temporal', connect());
    try {
      return await (doing ? withProgress(doing, command(matins, input)) : command(matins, input));
    } finally {
      await matins.close();
    }
  };
}

/** An answer and the holds in force. They are only a remark on it, so it does not fail for want of them. */
export const withHolds = <Answer>(matins: Matins, answer: Promise<Answer>): Promise<[Answer, Hold[]]> =>
  Promise.all([answer, matins.holds.list().catch(() => [])]);
