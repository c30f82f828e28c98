import { alarm } from './alarm';
import type { LiveJob } from './live-job';
import type { PipeSupply } from './pipes';

const ARMING_AT_ONCE = 8;
/** Arming blocks the process for milliseconds, so jobs that can wait are not armed this close to a release. */
const QUIET_MS = 50;

/** Arms jobs, the soonest due first, and releases each at its instant. */
export class Starter {
  private readonly queue: LiveJob[] = [];
  private arming = 0;
  private readonly instants = new Map<number, { jobs: Set<LiveJob>; cancel: () => void }>();

  constructor(
    private readonly pipes: PipeSupply,
    private readonly hooks: { mayStart(job: LiveJob): boolean; started(job: LiveJob): void },
  ) {}

  add(live: LiveJob): void {
    const place = this.queue.findLastIndex((queued) => queued.job.notBefore <= live.job.notBefore);
    this.queue.splice(place + 1, 0, live);
    this.armNext();
  }

  /** Releases an armed job at its instant, or now if that has passed. */
  schedule(live: LiveJob): void {
    const { notBefore } = live.job;
    if (!live.armed) return;
    if (notBefore <= Date.now()) return this.release([live]);
    let instant = this.instants.get(notBefore);
    if (!instant) {
      const jobs = new Set<LiveJob>();
      const cancel = alarm(notBefore, () => {
        this.instants.delete(notBefore);
        this.release(jobs);
        this.armNext();
      });
      this.instants.set(notBefore, (instant = { jobs, cancel }));
    }
    instant.jobs.add(live);
  }

  forget(live: LiveJob): void {
    const instant = this.instants.get(live.job.notBefore);
    if (!instant?.jobs.delete(live) || instant.jobs.size > 0) return;
    instant.cancel();
    this.instants.delete(live.job.notBefore);
    this.armNext();
  }

  private release(jobs: Iterable<LiveJob>): void {
    const released: LiveJob[] = [];
    for (const live of jobs) {
      const now = Date.now();
      // The clock may have been set back since the alarm rang.
      if (now < live.job.notBefore) this.schedule(live);
      else if (live.armed && this.hooks.mayStart(live) && live.release(now)) released.push(live);
    }
    // The last of a burst are still starting, and taking sandboxes apart now would hold them up.
    const teardownAt = Date.now() + Math.floor(released.length / 10);
    for (const live of released) {
      live.afterRelease(teardownAt);
      this.hooks.started(live);
    }
  }

  private armNext(): void {
    while (this.arming < ARMING_AT_ONCE && this.queue[0] && !this.shouldWait(this.queue[0])) {
      const live = this.queue.shift()!;
      this.arming++;
      // A turn of the event loop for each, so that no alarm waits for a row of them.
      setImmediate(async () => {
        await live.arm(this.pipes);
        this.arming--;
        this.schedule(live);
        this.armNext();
      });
    }
  }

  private shouldWait(live: LiveJob): boolean {
    const horizon = Date.now() + QUIET_MS;
    return live.job.notBefore > horizon && [...this.instants.keys()].some((instant) => instant <= horizon);
  }
}
