// Matins keeps no list of what it has proposed. Each commit and pull request carries a stamp, read back from the remote.

export interface Stamp {
  run: string;
  /** What the run did, so that its retry can say the same. */
  outcome: 'opened' | 'updated';
  /** See `samePatch`. */
  patch: string;
  tree: string;
  base: string;
  checkedBy: string[];
}

export const AUTHOR = { name: 'Matins', email: 'matins@matins.invalid' };

/** URL encoding keeps any run or stage name on one line, inert, and unable to end an HTML comment. */
function encode({ checkedBy, ...fields }: Stamp & { commit?: string }): string {
  return new URLSearchParams([...Object.entries(fields), ...checkedBy.map((name) => ['check', name])]).toString();
}

function decode(text: string | undefined): Stamp | undefined {
  const fields = new URLSearchParams(text);
  const { run, outcome, patch, tree, base } = Object.fromEntries(fields);
  if (!run || !patch || !tree || !base || (outcome !== 'opened' && outcome !== 'updated')) return undefined;
  return { run, outcome, patch, tree, base, checkedBy: fields.getAll('check') };
}

export function stampTrailer(stamp: Stamp): string {
  return `Matins-Stamp: ${encode(stamp)}`;
}

export function readTrailer(message: string): Stamp | undefined {
  return decode([...message.matchAll(/^Matins-Stamp: (\S+)$/gm)].at(-1)?.[1]);
}

/** The stamp of a raw commit that is still as Matins made it. Amending or rebasing keeps the message, but not the rest. */
export function ownStamp(rawCommit: string): Stamp | undefined {
  const stamp = readTrailer(rawCommit);
  if (!stamp) return undefined;
  const identity = `${AUTHOR.name} <${AUTHOR.email}>`;
  const header = rawCommit.split('\n', 4).map((line) => line.replace(/> \d+ [+-]\d{4}$/, '>'));
  const expected = [`tree ${stamp.tree}`, `parent ${stamp.base}`, `author ${identity}`, `committer ${identity}`];
  return expected.every((line, index) => header[index] === line) ? stamp : undefined;
}

export function stampComment(stamp: Stamp, commit: string): string {
  return `<!-- matins ${encode({ ...stamp, commit })} -->`;
}

/** The stamp in a pull request's body, with the commit that the body describes. */
export function readComment(body: string): (Stamp & { commit: string }) | undefined {
  const text = /^<!-- matins (\S+) -->/m.exec(body)?.[1];
  const stamp = decode(text);
  const commit = new URLSearchParams(text).get('commit');
  return stamp && commit ? { ...stamp, commit } : undefined;
}
