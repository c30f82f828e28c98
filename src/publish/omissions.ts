import { quotedPaths } from './paths';

const CAUSES = {
  unreadable: "which the worker's user may not read",
  name: 'which git refuses as a path',
  encrypted: 'which the repo stores encrypted, as Matins cannot',
  submodule: 'where a submodule has edits or commits of its own',
};

/** Words for what a kept change lacks, from lines of a cause and a path. Undefined when it lacks nothing. */
export function describeOmissions(list: string, mask: (path: string) => string): string | undefined {
  const lines = [...new Set(list.split('\n'))];
  const sentences = Object.entries(CAUSES).flatMap(([cause, words]) => {
    const paths = lines.filter((line) => line.startsWith(`${cause} `)).map((line) => line.slice(cause.length + 1));
    return paths.length > 0 ? [`The change leaves out ${quotedPaths(paths.map(mask))}, ${words}.`] : [];
  });
  return sentences.length > 0 ? `${sentences.join(' ')} Have the last stage undo that part.` : undefined;
}
