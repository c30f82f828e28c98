import { setTimeout as sleep } from 'node:timers/promises';

/** Polls until `probe` gives something truthy, and returns it. A probe that throws counts as not yet. */
export async function until<T>(probe: () => T | Promise<T>, what = probe.toString(), timeoutMs = 60_000, everyMs = 50) {
  const deadline = Date.now() + timeoutMs;
  let lastError: unknown;
  while (Date.now() < deadline) {
    try {
      const value = await probe();
      if (value) return value;
    } catch (error) {
      lastError = error;
    }
    await sleep(everyMs);
  }
  throw new Error(`Timed out waiting for: ${what}`, { cause: lastError });
}
