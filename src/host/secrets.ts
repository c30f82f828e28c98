import { existsSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Grantee } from '../protocol/host';
import { refusal } from '../protocol/problems';
import { namesIn } from './files';
import { type Home, writePrivate } from './home';
import type { Settings } from './settings';

/** Grants a secret to all the operator's own automations, and to no repo's recipe. */
const EVERY = '*';
const EVERY_FOLDER = '_all';
const NAME = /^[A-Za-z_][A-Za-z0-9_]{0,127}$/;
const MAX_BYTES = 64 * 1024;

const folderOf = (repo: string): string => (repo === EVERY ? EVERY_FOLDER : repo);
const withoutFinalNewline = (text: string): string => text.replace(/\r?\n$/, '');

function secretFile(home: Home, repo: string, name: string): string {
  if (!NAME.test(name)) throw refusal('invalid_input', `"${name}" is no variable name. Use letters, digits and _.`);
  if (repo !== EVERY && !/^[a-z0-9][a-z0-9._-]*$/.test(repo)) {
    throw refusal('invalid_input', `"${repo}" is no repo name. Give its short name, "local", or '*'.`, 'repo');
  }
  return home.path('secrets', folderOf(repo), name);
}

export function setSecret(home: Home, repo: string, name: string, typed: string): void {
  const file = secretFile(home, repo, name);
  const value = withoutFinalNewline(typed);
  if (value.trim() === '') throw refusal('invalid_input', 'The value is empty. Give it on standard input.');
  if (value.includes('\0') || Buffer.byteLength(value) > MAX_BYTES) {
    throw refusal('invalid_input', 'A secret is UTF-8 text of at most 64 KB. Encode anything else, as with base64.');
  }
  home.prepare();
  writePrivate(file, `${value}\n`);
}

export function removeSecret(home: Home, repo: string, name: string): void {
  const file = secretFile(home, repo, name);
  if (!existsSync(file)) throw refusal('not_found', `${name} is not granted to "${repo}".`);
  rmSync(file);
}

export function listSecrets(home: Home): { repo: string; name: string }[] {
  return namesIn(home.path('secrets')).flatMap((folder) =>
    namesIn(home.path('secrets', folder))
      .filter((name) => NAME.test(name))
      .map((name) => ({ repo: folder === EVERY_FOLDER ? EVERY : folder, name })),
  );
}

/** Every secret granted to an automation, from MATINS_HOME, the mounted folder and the worker's variables. */
export function grantsFor(
  { home, settings, env }: { home: Home; settings: Settings; env: NodeJS.ProcessEnv },
  { scope, repoOwned }: Grantee,
): Record<string, string> {
  const grants = new Map<string, string>();
  for (const repo of repoOwned ? [scope] : [EVERY, scope]) {
    for (const root of [home.path('secrets'), ...(settings.secretsDir ? [settings.secretsDir] : [])]) {
      const folder = join(root, folderOf(repo));
      for (const name of namesIn(folder)) {
        const file = join(folder, name);
        if (NAME.test(name) && statSync(file).isFile())
          grants.set(name, withoutFinalNewline(readFileSync(file, 'utf8')));
      }
    }
    for (const grant of settings.grants) {
      const [to, name = '', variable = name] = grant.split(/[:=]/);
      if (to === repo && env[variable]) grants.set(name, env[variable]);
    }
  }
  return Object.fromEntries(grants);
}

/** No recipe can ask for a name that starts with MATINS_, so no stage can be given this one. */
export function publishingToken(grants: Record<string, string>, env: NodeJS.ProcessEnv): string | undefined {
  return grants.MATINS_GITHUB_TOKEN || env.MATINS_GITHUB_TOKEN || env.GITHUB_TOKEN || undefined;
}
