import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute } from 'node:path';
import type { Mount, SandboxSpec } from '../src/supervisor/protocol';
import type { Site } from './site';

/** Each names a file or folder of trusted certificates, without which TLS fails behind a company's proxy. */
const CERTIFICATE_VARIABLES = [
  'SSL_CERT_FILE',
  'SSL_CERT_DIR',
  'NODE_EXTRA_CA_CERTS',
  'GIT_SSL_CAINFO',
  'CURL_CA_BUNDLE',
  'REQUESTS_CA_BUNDLE',
];

const PASSED = ['PATH', 'LANG', 'LC_ALL', 'JAVA_HOME', 'GOROOT', ...CERTIFICATE_VARIABLES];

/** The part of the worker's environment that a stage may see. */
export function passedEnvironment({ env, settings }: Site): Record<string, string> {
  const passed = [...PASSED, ...settings.passEnv].flatMap((name) =>
    env[name] === undefined ? [] : [[name, env[name]]],
  );
  return {
    LANG: 'C.UTF-8',
    CI: 'true',
    GIT_TERMINAL_PROMPT: '0',
    ...(Object.fromEntries(passed) as Record<string, string>),
  };
}

/** Undefined when stages on this worker run without a sandbox. */
export async function sandboxWith(
  site: Site,
  mounts: Mount[],
  network: false | { hostPorts: number[] },
): Promise<SandboxSpec | undefined> {
  const { sandbox, settings, home, env } = site;
  if (sandbox.state !== 'on') return undefined;
  const certificates = CERTIFICATE_VARIABLES.flatMap((name) => env[name] ?? []).filter(
    (path) => !path.startsWith('/etc/'),
  );
  const shown = [...new Set([...certificates, ...settings.sandboxMounts])].filter(
    (path) => isAbsolute(path) && existsSync(path),
  );
  const keyFiles = [env.TEMPORAL_TLS_CLIENT_KEY_PATH, env.TEMPORAL_CONFIG_FILE, settings.secretsDir];
  return {
    mounts: [...shown.map((path) => ({ path })), ...mounts],
    hidden: [home.root, ...keyFiles.filter((path): path is string => Boolean(path))],
    network: network !== false,
    hostPorts: network ? [...settings.sandboxPorts, ...network.hostPorts] : [],
    blockedAddresses: network ? await sandbox.blockedAddresses() : [],
    toolPath: env.PATH,
  };
}

export const workerHome = ({ env }: Site): string => env.HOME ?? homedir();
