import { isUtf8 } from 'node:buffer';
import { createInterface } from 'node:readline';
import { Home } from '../../host/home';
import { listSecrets, removeSecret, setSecret } from '../../host/secrets';
import { refusal } from '../../protocol/problems';
import { readAtMost } from '../input';
import type { Reply } from '../terminal/output';
import { render, table } from '../terminal/text';

interface Grant {
  name: string;
  repo: string;
}

/** Well past what a secret may be, so that the refusal is `setSecret`'s own. */
const READ_LIMIT = 1024 * 1024;

/** With no output stream, readline takes the terminal out of echo mode and shows nothing. */
function askUnseen(name: string): Promise<string> {
  const terminal = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write(render(`Value of ${name} (not shown; end with Enter): `));
  return new Promise<string>((resolve, reject) => {
    const lines: string[] = [];
    // A pasted key arrives as many lines at once; none of them may be lost, or be left for the shell to run.
    let settled: NodeJS.Timeout | undefined;
    terminal.on('line', (line) => {
      lines.push(line);
      clearTimeout(settled);
      settled = setTimeout(() => terminal.close(), 200);
    });
    terminal.on('SIGINT', () => {
      reject(refusal('invalid_input', 'Interrupted. Nothing was saved.'));
      terminal.close();
    });
    terminal.on('close', () => resolve([...lines, terminal.line].join('\n')));
  }).finally(() => process.stderr.write('\n'));
}

async function readPiped(): Promise<string> {
  const bytes = await readAtMost(process.stdin, READ_LIMIT);
  if (isUtf8(bytes)) return new TextDecoder().decode(bytes);
  throw refusal('invalid_input', 'The value is not UTF-8 text. Encode it, as with base64.');
}

const audience = (repo: string): string => (repo === '*' ? 'all your own automations' : `"${repo}"`);

export async function set({ name, repo }: Grant): Promise<Reply> {
  const value = await (process.stdin.isTTY ? askUnseen(name) : readPiped());
  const grant = { repo: repo.toLowerCase(), name };
  setSecret(new Home(), grant.repo, name, value);
  return { data: grant, lines: [`Granted ${name} to ${audience(grant.repo)}.`] };
}

export function remove({ name, repo }: Grant): Reply {
  const grant = { repo: repo.toLowerCase(), name };
  removeSecret(new Home(), grant.repo, name);
  return { data: grant, lines: [`Took ${name} back from ${audience(grant.repo)}.`] };
}

export function list(): Reply {
  const grants = listSecrets(new Home());
  const rows = table(grants, { repo: ({ repo }) => repo, name: ({ name }) => name });
  return {
    data: grants,
    lines: grants.length > 0 ? rows : ['No secrets yet. Grant one with `matins secret set NAME --repo REPO`.'],
  };
}
