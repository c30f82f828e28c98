/** Timers stand still while a machine sleeps and do not follow a clock that is set, so the clock is read this often. */
const LONGEST_WAIT_MS = 500;
/** A timer counts whole milliseconds and wakes a sleeping processor, so it rings a millisecond or two late. */
const AWAKE_MS = 3;

/** Calls back once the wall clock has reached `instant`, never before and never synchronously. Returns its cancel. */
export function alarm(instant: number, ring: () => void): () => void {
  let timer: NodeJS.Timeout | undefined;
  let turn: NodeJS.Immediate | undefined;
  const check = (): void => (Date.now() >= instant ? ring() : wait());
  const wait = (): void => {
    const asleepMs = instant - Date.now() - AWAKE_MS;
    if (asleepMs > 0) timer = setTimeout(check, Math.min(asleepMs, LONGEST_WAIT_MS));
    else turn = setImmediate(check);
  };
  wait();
  return () => {
    clearTimeout(timer);
    clearImmediate(turn);
  };
}

/** Waits for `work`, but no longer than `ms`, and says whether it was done. */
export function within(ms: number, work: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout;
  // After a stall timers run before I/O, so I/O gets one more turn.
  const late = new Promise<boolean>((resolve) => (timer = setTimeout(() => setImmediate(resolve, false), ms)));
  return Promise.race([work.then(() => true), late]).finally(() => clearTimeout(timer));
}
