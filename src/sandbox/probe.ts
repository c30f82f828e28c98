import { accessSync, constants, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { readIfThere } from '../host/files';
import { ensureProgram, findOnPath } from '../host/programs';
import { connectSupervisor } from '../supervisor/client';
import type { SandboxTools } from './tools';

type Report = (progress: string) => void;

const OR_OFF = 'or set MATINS_SANDBOX=off to run stages with no sandbox.';

/** Runs a job just as a stage would be run. Returns what went wrong, if anything did. */
async function tryOut(tools: SandboxTools): Promise<string | undefined> {
  const folder = mkdtempSync(join(tmpdir(), 'matins-probe-'));
  const supervisor = connectSupervisor({ folder, sandbox: tools });
  try {
    const result = await supervisor.run({
      runId: 'probe',
      stateFolder: join(folder, 'state'),
      argv: ['/bin/sh', '-c', ':'],
      cwd: '/',
      env: {},
      sandbox: { mounts: [], hidden: [], network: true, hostPorts: [] },
      secrets: [],
      logFile: join(folder, 'log'),
      logLimitBytes: 4096,
      outputFile: join(folder, 'output'),
      notBefore: 0,
      timeoutMs: 30_000,
    });
    if (result.kind === 'exited') return result.exitCode === 0 ? undefined : result.tail || `exit ${result.exitCode}`;
    return result.kind === 'refused' ? result.message : 'the supervisor died';
  } catch (error) {
    return (error as Error).message;
  } finally {
    supervisor.close();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}

/** The programs for a full network, or what is lacking. */
async function findSlirp(report: Report): Promise<SandboxTools['slirp'] | string> {
  try {
    accessSync('/dev/net/tun', constants.R_OK | constants.W_OK);
  } catch {
    return 'this user cannot open /dev/net/tun';
  }
  const [unshare, ip] = ['unshare', 'ip'].map((name) => findOnPath(name, `${process.env.PATH}:/usr/sbin:/sbin`));
  if (!unshare) return 'unshare (util-linux) is not installed';
  if (!ip) return 'ip (iproute2) is not installed';
  const slirp4netns = await ensureProgram('slirp4netns', report);
  return slirp4netns ? { slirp4netns, unshare, ip } : 'slirp4netns is not installed';
}

function remedy(): string {
  const setting = (name: string): string | undefined => readIfThere(`/proc/sys/${name.replace('.', '/')}`)?.trim();
  const obstacles = [
    ['kernel.apparmor_restrict_unprivileged_userns', '1', '0'],
    ['kernel.unprivileged_userns_clone', '0', '1'],
    ['user.max_user_namespaces', '0', '15000'],
  ] as const;
  const obstacle = obstacles.find(([name, closed]) => setting(name) === closed);
  return obstacle
    ? `Allow user namespaces with "sysctl -w ${obstacle[0]}=${obstacle[2]}"`
    : 'Allow user namespaces (for a container: --security-opt seccomp=unconfined, apparmor=unconfined and systempaths=unconfined)';
}

/** Finds the best sandbox that really starts on this host. */
export async function probeSandbox(report: Report): Promise<{ tools: SandboxTools } | { unavailable: string }> {
  if (process.platform !== 'linux') {
    return {
      unavailable: `The sandbox needs Linux, and this is ${process.platform}. Run the worker on Linux, ${OR_OFF}`,
    };
  }
  const bwrap = await ensureProgram('bwrap', report);
  if (!bwrap) return { unavailable: `bwrap is not installed. Install the bubblewrap package, ${OR_OFF}` };

  const slirp = await findSlirp(report);
  const lack = typeof slirp === 'string' ? slirp : await tryOut({ bwrap, slirp });
  if (typeof slirp !== 'string' && lack === undefined) return { tools: { bwrap, slirp } };

  const failure = await tryOut({ bwrap });
  if (failure !== undefined) return { unavailable: `The sandbox did not start (${failure}). ${remedy()}, ${OR_OFF}` };
  report(`Stages reach the network through an HTTP proxy only: ${lack}`);
  return { tools: { bwrap } };
}
