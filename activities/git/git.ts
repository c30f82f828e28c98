import { spawn } from 'node:child_process';
import { signalProcess } from '../../src/host/process';
import { MINUTE } from '../../src/protocol/duration';

/** Its message gives the cause and holds no credential. */
export class GitError extends Error {
  override name = 'GitError';
}

export interface GitOptions {
  /** The git dir, which no stage may have been able to write. */
  repo?: string;
  input?: string | Buffer;
  env?: Record<string, string>;
  config?: string[];
  timeoutMs?: number;
  /** Exit codes other than 0 that are an answer, not a failure. */
  accept?: number[];
}

export interface GitResult {
  exitCode: number;
  stdout: Buffer;
  /** `stdout` without its last line break. */
  readonly text: string;
  /** What git said on stderr, shortened and without credentials. */
  complaint: string;
}

/** A token for one http(s) origin. */
export interface GitLogin {
  origin: string;
  token: string;
}

export interface Remote {
  url: string;
  login?: GitLogin;
}

export const TRANSFER_TIMEOUT_MS = 30 * MINUTE;
const LOCAL_TIMEOUT_MS = 10 * MINUTE;
const QUERY_TIMEOUT_MS = MINUTE;
const MAX_OUTPUT_BYTES = 256 * 1024 * 1024;

/** Makes a result depend on the repo alone, whatever the user has configured. */
export const NO_USER_CONFIG = { GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1', GIT_ATTR_NOSYSTEM: '1' };

const ALWAYS = [
  'core.hooksPath=/dev/null',
  'core.attributesFile=/dev/null',
  'core.fsmonitor=false',
  'gc.auto=0',
  'maintenance.auto=false',
];

/** Of git's variables, those that say how to reach a remote. */
const CONNECTION_VARIABLE = /^GIT_(SSH|SSL_|PROXY_|HTTP_|CONFIG_|ASKPASS$|ALLOW_PROTOCOL$|EXEC_PATH$)/;

/** Should `insteadOf` turn one of these into ssh, that still has no terminal to prompt on. */
const WITHOUT_SSH = /^(https?:\/\/|file:\/\/|\/)/i;

function workerEnvironment(keep: RegExp): NodeJS.ProcessEnv {
  return Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !name.startsWith('GIT_') || keep.test(name)),
  );
}

export function withoutCredentials(text: string): string {
  // An ssh URL's user name is part of the address; an http URL's may be a token.
  return text.replace(/\b([a-z][a-z0-9+.-]*:\/\/)([^\s/]*)@/gi, (_, scheme: string, user: string) =>
    /ssh/i.test(scheme) ? `${scheme}${user.split(':')[0]}@` : scheme,
  );
}

/** Runs a command that stays on this machine, with none of the user's settings. */
export function git(args: string[], options: GitOptions = {}): Promise<GitResult> {
  const env = { ...workerEnvironment(/^GIT_EXEC_PATH$/), ...NO_USER_CONFIG, ...options.env };
  return run(`git ${args[0]} failed`, args, env, { timeoutMs: LOCAL_TIMEOUT_MS, ...options });
}

/** Runs `git <command> -- <url> <refs>` with the worker's own git set-up, and no way to prompt. */
export async function gitRemote(
  command: string[],
  { url, login }: Remote,
  refs: string[],
  options: GitOptions = {},
): Promise<GitResult> {
  const failure = `Could not ${command[0] === 'push' ? 'push to' : 'read'} ${withoutCredentials(url)}`;
  if (url.startsWith('-')) throw new GitError(`${failure}: a repo's address cannot start with "-"`);

  const env: NodeJS.ProcessEnv = {
    ...workerEnvironment(CONNECTION_VARIABLE),
    GIT_TERMINAL_PROMPT: '0',
    GCM_INTERACTIVE: 'never',
    SSH_ASKPASS: undefined,
    SSH_ASKPASS_REQUIRE: 'never',
  };
  // An askpass script is a way to hand over a token, but the one that an editor's terminal sets opens a dialog.
  if (env.VSCODE_GIT_ASKPASS_MAIN) env.GIT_ASKPASS = undefined;
  const limited = { timeoutMs: QUERY_TIMEOUT_MS, ...options };
  if (!env.GIT_SSH_COMMAND && !env.GIT_SSH && !WITHOUT_SSH.test(url)) {
    const own = await run(failure, ['config', 'core.sshCommand'], env, { timeoutMs: QUERY_TIMEOUT_MS, accept: [1] });
    if (!own.text) env.GIT_SSH_COMMAND = 'ssh -o BatchMode=yes -o ConnectTimeout=30 -o ServerAliveInterval=30';
  }

  const config = ['http.lowSpeedLimit=1', 'http.lowSpeedTime=120'];
  if (login) {
    // Unlike an extra header, a helper is not consulted after a redirect to another host.
    // The empty entry drops the user's own helpers for this origin, which would store the token.
    const helper = `credential.${login.origin}.helper`;
    const answer = `printf 'username=x-access-token\\npassword=%s\\n' "$MATINS_GIT_TOKEN"`;
    config.push(`${helper}=`, `${helper}=!f() { [ "$1" != get ] || ${answer}; }; f`);
    env.MATINS_GIT_TOKEN = login.token;
  }
  return run(failure, [...command, '--', url, ...refs], env, { ...limited, config });
}

function summarise(stderr: string, token: string | undefined): string {
  const lines = withoutCredentials(token ? stderr.replaceAll(token, '***') : stderr)
    .split(/[\r\n]+/)
    .map((line) => line.replace(/^(fatal|error): |\p{Cc}/gu, '').trim())
    .filter((line) => line && !/^(hint:|Please make sure you have|and the repository exists)/.test(line));
  return lines.join('; ').slice(0, 600);
}

function run(
  failure: string,
  args: string[],
  env: NodeJS.ProcessEnv,
  { repo, input, config = [], accept = [], timeoutMs }: GitOptions & { timeoutMs: number },
): Promise<GitResult> {
  const settings = [...ALWAYS, ...config].flatMap((setting) => ['-c', setting]);
  return new Promise((resolve, reject) => {
    // Its own session has no terminal for ssh to prompt on, and can be ended as a whole.
    // The root folder keeps git from finding whatever repo the worker was started in.
    const child = spawn('git', [...(repo ? [`--git-dir=${repo}`] : []), ...settings, ...args], {
      cwd: '/',
      env: { ...env, LC_ALL: 'C' },
      detached: true,
    });
    const fail = (cause: string): void => reject(new GitError(`${failure}: ${cause}`));
    const abandon = (cause: string): void => {
      fail(cause);
      child.stdout.destroy();
      child.stderr.destroy();
      if (child.pid) signalProcess(-child.pid, 'SIGKILL');
    };
    const timer = setTimeout(() => abandon(`no answer within ${timeoutMs / 1000} s`), timeoutMs);

    const chunks: Buffer[] = [];
    let size = 0;
    let stderr = '';
    child.on('error', (error: NodeJS.ErrnoException) => {
      clearTimeout(timer);
      fail(error.code === 'ENOENT' ? "git is not on the worker's PATH" : error.message);
    });
    child.stdout.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > MAX_OUTPUT_BYTES) abandon(`it printed more than ${MAX_OUTPUT_BYTES >> 20} MB`);
      else chunks.push(chunk);
    });
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      if (stderr.length < 65_536) stderr += text;
    });
    // When git exits before it has read its input, its exit code tells why.
    child.stdin.on('error', () => {}).end(input);
    child.on('close', (exitCode, signal) => {
      clearTimeout(timer);
      const complaint = summarise(stderr, env.MATINS_GIT_TOKEN);
      if (exitCode === null || (exitCode !== 0 && !accept.includes(exitCode))) {
        return fail(complaint || `git ended with ${signal ?? `exit code ${exitCode}`}`);
      }
      const stdout = Buffer.concat(chunks);
      resolve({
        exitCode,
        stdout,
        complaint,
        get text() {
          return stdout.toString().replace(/\n$/, '');
        },
      });
    });
  });
}
