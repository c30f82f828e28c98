import { ApplicationFailure, Context as ActivityContext } from '@temporalio/activity';
import type { Logger } from 'pino';
import type { Context } from '../src/client/context';
import { grantsFor, publishingToken } from '../src/host/secrets';
import { DETACHED, type Keyholder } from '../src/protocol/host';
import type { Supervisor } from '../src/supervisor/protocol';
import { agentSecrets } from './agents/launch';

/** What the activities of one worker share. */
export interface Site extends Context {
  host: string;
  supervisor: Supervisor;
  sandbox:
    | { state: 'on'; blockedAddresses: () => Promise<string[]> }
    | { state: 'off' }
    | { state: 'unavailable'; cause: string };
  log: Logger;
}

/** A run's grants, and every value that must not show in what it leaves behind. */
export function secretsOf(site: Site, keyholder: Keyholder): { grants: Record<string, string>; masked: string[] } {
  const grants = grantsFor(site, keyholder);
  // An agent can leave its key in a file for a later stage to print, or for the change to carry.
  const keys = [...agentSecrets(keyholder.agents ?? [], site.env, grants), publishingToken(grants, site.env)];
  return { grants, masked: [...Object.values(grants), ...keys.filter((key): key is string => Boolean(key))] };
}

/**
 * Keeps a long activity known to be alive, and lets go of it at once when the worker stops or the workflow moves on.
 * The first heartbeat is late, so that a short activity sends none.
 */
export async function attended<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const activity = ActivityContext.current();
  const { heartbeatTimeoutMs = 30_000 } = activity.info;
  const beat = setInterval(() => activity.heartbeat(), Math.max(heartbeatTimeoutMs * 0.6, heartbeatTimeoutMs - 12_000));
  try {
    return await Promise.race([work(activity.cancellationSignal), activity.cancelled]);
  } catch (error) {
    if (!activity.cancellationSignal.aborted) throw error;
    throw ApplicationFailure.create({ type: DETACHED, message: 'The worker let go of this.', category: 'BENIGN' });
  } finally {
    clearInterval(beat);
  }
}

/** For a fault that trying again would only repeat. */
export const permanent = (error: unknown): ApplicationFailure =>
  ApplicationFailure.create({ message: (error as Error).message, nonRetryable: true, category: 'BENIGN' });
