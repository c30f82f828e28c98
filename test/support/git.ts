import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { tempFolder } from './folders';

/** By path: a file's content, an executable, a symlink, or null to delete it. */
export type Files = Record<string, string | Uint8Array | { executable: string } | { symlink: string } | null>;

/** Runs git as a person with no settings of their own. */
export function runGit(cwd: string, args: string[], input?: string | Uint8Array) {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };
  const identity = ['-c', 'user.name=Test', '-c', 'user.email=test@example.invalid'];
  return execFileSync('git', [...identity, ...args], { cwd, env, input, encoding: 'utf8', stdio: 'pipe' });
}

const data = (content: string | Uint8Array) => [`data ${Buffer.byteLength(content)}\n`, content, '\n'];

function fileCommands([path, file]: [string, Files[string]]) {
  const name = JSON.stringify(path);
  if (file === null) return [`D ${name}\n`];
  if (typeof file === 'string' || ArrayBuffer.isView(file)) return [`M 100644 inline ${name}\n`, ...data(file)];
  if ('symlink' in file) return [`M 120000 inline ${name}\n`, ...data(file.symlink)];
  return [`M 100755 inline ${name}\n`, ...data(file.executable)];
}

export type TestRemote = ReturnType<typeof createRemote>;

/** A real bare repo. With null for `files` it is empty. */
export function createRemote(files: Files | null, { name = 'repo', branch = 'main', folder = tempFolder() } = {}) {
  const url = join(folder, `${name}.git`);
  runGit(folder, ['init', '--quiet', '--bare', '--template=', `--initial-branch=${branch}`, url]);
  const git = (...args: string[]) => runGit(url, args).trimEnd();
  const defaultBranch = () => git('symbolic-ref', 'HEAD').replace('refs/heads/', '');
  const tip = (of: string) => git('for-each-ref', '--format=%(objectname)', `refs/heads/${of}`);

  function write(changes: Files, to: string, parent: string) {
    const commands = [
      `commit refs/heads/${to}\ncommitter Test <test@example.invalid> now\n`,
      ...data(`Change ${randomUUID()}`),
      parent && `from ${parent}\n`,
      ...Object.entries(changes).flatMap(fileCommands),
    ];
    const stream = Buffer.concat(commands.map((part) => Buffer.from(part)));
    runGit(url, ['fast-import', '--quiet', '--force', '--date-format=now'], stream);
    return tip(to);
  }

  if (files) write(files, branch, '');
  return {
    url,
    git,
    /** Commits to the default branch or to `to`, which starts from the default branch if it is new. Gives the commit. */
    commit: (changes: Files, to = defaultBranch()) => write(changes, to, tip(to) || tip(defaultBranch())),
    /** Replaces the default branch's history with one commit that holds only `only`. */
    forcePush: (only: Files) => write(only, defaultBranch(), ''),
    head: (of = 'HEAD') => git('rev-parse', of),
    read: (ref: string, path: string) => runGit(url, ['cat-file', 'blob', `${ref}:${path}`]),
    branches: () => git('for-each-ref', '--format=%(refname:lstrip=2)', 'refs/heads').split('\n').filter(Boolean),
  };
}
