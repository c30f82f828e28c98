const TOKEN = /#[^\n]*|[\n;&|(){}`]|(?:[^\s;&|()`'"\\]|\\[^]|'[^']*'|"(?:[^"\\]|\\[^])*")+/g;
const SEPARATOR = /^[\n;&|(){}`]$/;
const QUOTED = /'([^']*)'|"((?:[^"\\]|\\[^])*)"|\\([^])/g;
const SUBSTITUTION = /\$\(([^()]*)\)|`([^`]*)`/g;

function withoutHereDocuments(script: string): string {
  const kept: string[] = [];
  let terminator: string | undefined;
  for (const line of script.split('\n')) {
    if (terminator === undefined) {
      kept.push(line);
      terminator = /(?<!<)<<-? ?['"]?([A-Za-z_]\w*)/.exec(line)?.[1];
    } else if (line.trim() === terminator) terminator = undefined;
  }
  return kept.join('\n');
}

/**
 * The simple commands of a script, each as its words. This is a rough reading, good enough to tell a command that is
 * run from one that is only mentioned in a string, a comment or a here-document.
 */
export function simpleCommands(script: string): string[][] {
  let words: string[] = [];
  const commands = [words];
  for (const token of withoutHereDocuments(script.replaceAll('\\\n', ' ')).match(TOKEN) ?? []) {
    if (SEPARATOR.test(token)) commands.push((words = []));
    else if (!token.startsWith('#')) words.push(token.replace(QUOTED, '$1$2$3'));
    for (const [, , doubleQuoted = ''] of token.startsWith('#') ? [] : token.matchAll(QUOTED)) {
      for (const [, modern, backticked] of doubleQuoted.matchAll(SUBSTITUTION)) {
        commands.push(...simpleCommands(modern ?? backticked ?? ''));
      }
    }
  }
  return commands.filter((command) => command.length > 0);
}
