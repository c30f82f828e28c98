import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../protocol/duration';
import { refusal } from '../protocol/problems';

export const DASHBOARD_PORT = 8600;

/** Stages run on under the supervisor, so nothing is lost by not waiting longer for a part to stop. */
const PATIENCE_MS = 5 * SECOND;

class Stopped extends Error {}

export interface Lifetime {
  /** Parts are stopped in the reverse of this order. */
  onStop(stop: () => Promise<unknown>): void;
  /** Ends the service with a failure if `running` settles first. */
  needs(part: string, running: Promise<unknown>): void;
  /** Waits for `work`, unless the service ends first. */
  during<T>(work: Promise<T>): Promise<T>;
}

/** Runs a service from `start` until a signal comes or one of its parts dies, and then stops what was started. */
export async function runService(start: (lifetime: Lifetime) => Promise<void>): Promise<undefined> {
  const stops: (() => Promise<unknown>)[] = [];
  let end: (cause: Error) => void;
  const ended = new Promise<never>((_resolve, reject) => (end = reject));
  ended.catch(() => undefined);
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => end(new Stopped()));
  // A bug must not leave a server running behind it.
  process.removeAllListeners('uncaughtException').on('uncaughtException', (error) => end(error));
  try {
    await start({
      onStop: (stop) => stops.unshift(stop),
      needs(part, running) {
        const died = (error: unknown): void =>
          end(refusal('unavailable', `${part} stopped${error instanceof Error ? `: ${error.message}` : '.'}`));
        void running.then(died, died);
      },
      during: (work) => Promise.race([work, ended]),
    });
    return await ended;
  } catch (error) {
    if (error instanceof Stopped) return undefined;
    throw error;
  } finally {
    for (const stop of stops) await Promise.race([stop().catch(() => undefined), sleep(PATIENCE_MS)]);
  }
}
