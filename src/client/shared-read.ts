/** Lets callers share one read while it lasts and for `ms` after, so that asking often does not load Temporal. */
export function sharedRead<T>(ms: number, read: () => Promise<T>): () => Promise<T> {
  let latest: Promise<T> | undefined;
  let staleAt = 0;
  return () => {
    if (latest && performance.now() < staleAt) return latest;
    staleAt = Infinity;
    latest = read().finally(() => (staleAt = performance.now() + ms));
    return latest;
  };
}
