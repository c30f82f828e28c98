import { createHash } from 'node:crypto';

const digest = (lines: string[]): string => createHash('sha256').update(lines.join('\n')).digest('hex').slice(0, 16);

/**
 * Names a patch by four digests: the lines that it adds and removes, those with their neighbours, the files it starts
 * from, and the files it leaves. `diff` has one line of context and full ids. Unlike `git patch-id`, white space counts.
 */
export function patchIdentity(diff: string): string {
  const parts = { edits: [] as string[], placed: [] as string[], before: [] as string[], after: [] as string[] };
  let result = '';
  for (const line of diff.split('\n')) {
    const ids = /^index (\w+)\.\.(\w+)/.exec(line);
    if (ids) {
      result = ids[2]!;
      parts.before.push(ids[1]!);
      parts.after.push(result);
    } else if (!line.startsWith('@@')) {
      const edit = line.startsWith('Binary files ') ? result : line;
      parts.placed.push(edit);
      if (!/^[ \\]/.test(line)) parts.edits.push(edit);
    }
  }
  return Object.values(parts).map(digest).join('.');
}

/**
 * Whether two patches make the same edits, on the same base or a moved one. `placed` also asks for the same
 * neighbouring lines, without which the older of the two no longer merges.
 */
export function samePatch(first: string, second: string, strictness: 'edits' | 'placed'): boolean {
  const [a, b] = [first.split('.'), second.split('.')];
  const [edits, placed, before, after] = a.map((part, index) => part === b[index]);
  // From the same files, the same lines put somewhere else are another patch.
  return Boolean(before ? edits && after : strictness === 'edits' ? edits : placed);
}
