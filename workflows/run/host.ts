import { ActivityFailure, ApplicationFailure, proxyActivities, sleep } from '@temporalio/workflow';
import type { HostActivities } from '../../activities';
import { formatDuration, MINUTE, SECOND } from '../../src/protocol/duration';
import { DETACHED, type GrantedSlot } from '../../src/protocol/host';
import { hostQueue } from '../../src/protocol/names';
import { timeoutOf, unless } from '../toolkit';
import type { RunState } from './state';

/** No worker took the call, so it certainly did not happen. */
export class NeverDelivered extends Error {}
export class HostLost extends Error {}

export interface CallOptions {
  summary?: string;
  /** Give up as `NeverDelivered` if no worker takes the first try within this time. */
  deliverWithinMs?: number;
  /** The call only watches a process of the supervisor's, so it is cheap to drop and make again. */
  watching?: boolean;
}

const LAST_CALL_MS = 10 * SECOND;
const FAILURES_TO_GIVE_UP = 5;

/** The host that holds a run's slot and checkout. Calls outlast restarts of its worker. */
export class Host {
  private lost = false;

  constructor(
    private readonly run: RunState,
    readonly slot: GrantedSlot,
  ) {}

  /** Retries are made here and not by the server, because only here can a first try be told from a later one. */
  async call<T>(invoke: (host: HostActivities, again: boolean) => Promise<T>, options: CallOptions = {}): Promise<T> {
    let waitMs = options.deliverWithinMs ?? this.slot.hostTimeoutMs;
    let failures = 0;
    for (let again = false; !this.lost; again = true) {
      const sentAt = Date.now();
      const reattachments = this.run.reattachments;
      const activities = this.activities(waitMs, options);
      try {
        const answer = await unless(
          () => options.watching === true && this.run.reattachments !== reattachments,
          async () => ({ value: await invoke(activities, again) }),
        );
        if (answer) return answer.value;
      } catch (error) {
        if (timeoutOf(error) === 'SCHEDULE_TO_START') {
          if (!again && options.deliverWithinMs !== undefined) throw new NeverDelivered();
          // If this workflow was not being run either, the whole fleet was down, and the host may be back by now.
          this.lost = waitMs === LAST_CALL_MS && Date.now() - sentAt < 2 * LAST_CALL_MS;
          waitMs = LAST_CALL_MS;
          continue;
        }
        const cause = error instanceof ActivityFailure ? error.cause : undefined;
        if (cause instanceof ApplicationFailure && cause.type !== DETACHED) {
          if (cause.nonRetryable || ++failures >= FAILURES_TO_GIVE_UP) throw error;
          await sleep(cause.nextRetryDelay ?? 2 ** failures * SECOND);
        } else if (!cause) throw error;
      }
      waitMs = this.slot.hostTimeoutMs;
    }
    throw new HostLost(`No worker came back on ${this.slot.host} within ${formatDuration(this.slot.hostTimeoutMs)}.`);
  }

  /** One try, for what the host also does by itself in time. Undefined when it did not answer. */
  async tell<T>(invoke: (host: HostActivities) => Promise<T>): Promise<T | undefined> {
    if (this.lost) return undefined;
    const activities = proxyActivities<HostActivities>({
      taskQueue: hostQueue(this.slot.host),
      scheduleToStartTimeout: '10s',
      startToCloseTimeout: '20s',
      retry: { maximumAttempts: 1 },
    });
    return invoke(activities).catch(() => undefined);
  }

  private activities(waitMs: number, { summary, watching }: CallOptions): HostActivities {
    return proxyActivities<HostActivities>({
      taskQueue: hostQueue(this.slot.host),
      summary,
      scheduleToStartTimeout: waitMs,
      // The supervisor keeps a stage's real deadline.
      startToCloseTimeout: watching ? '30d' : '1h',
      // Heartbeats are most of a long run's cost on Temporal Cloud; `reattach` makes up for their being rare.
      heartbeatTimeout: Math.max(15 * SECOND, watching ? Math.min(this.slot.hostTimeoutMs, MINUTE) : 0),
      cancellationType: 'TRY_CANCEL',
      retry: { maximumAttempts: 1 },
    });
  }
}
