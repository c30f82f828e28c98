import { createHash } from 'node:crypto';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { type MatinsError, refusal } from '../protocol/problems';
import { quote } from '../text/wording';

const MAX_URL_LENGTH = 2000;
const SCHEMES = ['https', 'http', 'ssh', 'git', 'file'];
const EXAMPLE = 'Give an https or ssh URL, or a path.';

/** The scope that a repo's automations get: `api` for `git@host:acme/API.git`. */
export function repoShortName(url: string): string {
  const parts = url.trim().split(/[/:]/);
  const last = (parts.findLast((part) => part !== '' && part !== '.git') ?? '').replace(/\.git$/i, '');
  const fitted = last
    .normalize('NFKD')
    .toLowerCase()
    .replace(/\p{M}/gu, '')
    .replace(/[^a-z0-9._-]+/g, '-')
    .replace(/^[._-]+/, '')
    .slice(0, 63);
  if (fitted === 'local') {
    const message = 'A repo cannot be named "local", the scope of automations with no repo. Use another name or path.';
    throw refusal('invalid_input', message);
  }
  // A name wholly in another script leaves nothing to keep.
  return fitted || `repo-${createHash('sha256').update(last).digest('hex').slice(0, 8)}`;
}

function withCredential(): MatinsError {
  return refusal(
    'invalid_input',
    'The repo URL holds a login, password or token, which would be stored in the clear. ' +
      "Remove it, and let the worker's git credential helper or ssh key sign in.",
  );
}

/** A URL as given, or an absolute path. Refuses what git would take for an option or a program, and credentials. */
export function normalizeRepoUrl(url: string, baseFolder: string): string {
  const text = url.trim();
  if (text.length > MAX_URL_LENGTH) {
    throw refusal('invalid_input', `The repo URL is over ${MAX_URL_LENGTH} characters. ${EXAMPLE}`);
  }
  const [, scheme, authority] = /^([a-z][a-z0-9+.-]*):\/\/([^/]*)/i.exec(text) ?? [];
  const isWeb = /^https?$/i.test(scheme ?? '');
  // Credentials come first, since every later message repeats the URL.
  const hasLogin = isWeb ? /^\w+:\/\/[^/]*(:.*)?@|\?/s.test(text) : /^[^/]*:[^/]*@/.test(authority ?? text);
  if (hasLogin) throw withCredential();

  const refuse = (cause: string): MatinsError =>
    refusal('invalid_input', `The repo ${quote(text)} ${cause} ${EXAMPLE}`);
  if (text === '') throw refuse('is blank.');
  if (/\p{Cc}/u.test(text)) throw refuse('holds a control character.');
  if (/^[\w+.-]*::/.test(text)) throw refuse('names a git transport helper, which can run any program.');
  const host = authority ?? /^([^/]+?):/.exec(text)?.[1];
  if (text.startsWith('-') || /(^|@)\[?-/.test(host ?? '')) throw refuse('starts with "-", like an option.');

  if (host === undefined) return resolve(baseFolder, text.replace(/^~(?=\/|$)/, homedir));
  if (scheme === undefined) return text.replace(/(?<=[^:/])\/+$/, '');
  const lower = scheme.toLowerCase();
  if (!SCHEMES.includes(lower)) throw refuse(`uses ${lower}://, which is not supported.`);
  if (host === '' && lower !== 'file') throw refuse('has no host.');
  return lower + text.slice(scheme.length).replace(/(?<=[^:/])\/+$/, '');
}
