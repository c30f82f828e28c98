/** Remembers up to `size` results, and starts afresh when full. Nothing is remembered of a call that throws. */
export function cached<Key, Value>(size: number, compute: (key: Key) => Value): (key: Key) => Value {
  const results = new Map<Key, Value>();
  return (key) => {
    let value = results.get(key);
    if (value === undefined) {
      value = compute(key);
      if (results.size >= size) results.clear();
      results.set(key, value);
    }
    return value;
  };
}
