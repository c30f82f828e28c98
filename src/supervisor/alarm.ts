/** Timers stand still while a machine sleeps and do not follow a clock that is set, so the clock is read this often. */
const LONGEST_WAIT_MS = 500;

/** Calls back once the wall clock has reached `instant`, never before and never synchronously. Returns its cancel. */
export function alarm(instant: number, ring: () => void): () => void {
  const wait = (): NodeJS.Timeout => setTimeout(check, Math.max(0, Math.min(instant - Date.now(), LONGEST_WAIT_MS)));
  const check = (): void => {
    if (Date.now() >= instant) ring();
    else timer = wait();
  };
  let timer = wait();
  return () => clearTimeout(timer);
}

/** Waits for `work`, but no longer than `ms`, and says whether it was done. */
export function within(ms: number, work: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout;
  // After a stall timers run before I/O, so I/O gets one more turn.
  const late = new Promise<boolean>((resolve) => (timer = setTimeout(() => setImmediate(resolve, false), ms)));
  return Promise.race([work.then(() => true), late]).finally(() => clearTimeout(timer));
}
