import type { ChildProcess } from 'node:child_process';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDiskFull } from '../host/files';
import { isAlive, processIdentity, processStat, signalProcess } from '../host/process';
import { type Enclosure, Refusal } from '../supervisor/enclosure';
import type { Job, SandboxSpec } from '../supervisor/protocol';
import { EtcCopy, PASSWD_HOME } from './etc';
import { mountArguments } from './mounts';
import { JobNetwork } from './network';
import { hostFiles, isWithin, trace } from './paths';
import { findToolchain, type Toolchain } from './toolchain';
import type { SandboxTools } from './tools';

type SandboxedJob = Job & { sandbox: SandboxSpec };

const ISOLATION = [
  '--unshare-user --uid 1000 --gid 1000 --cap-drop ALL --unshare-pid --unshare-ipc --unshare-uts --hostname matins',
  '--unshare-cgroup-try --new-session --die-with-parent --info-fd 5 --clearenv --proc /proc --dev /dev --tmpfs /tmp',
  '--dir /var/tmp',
].flatMap((line) => line.split(' '));
/** The kernel lets root's uid change its settings with no capability at all. */
const FOR_ROOT = ['--ro-bind', '/proc/sys', '/proc/sys'];
const WORKERS_OWN = ['/etc/matins', '/run/secrets'];
/** How long it takes a job to see a tool or a certificate that has been installed on the host. */
const CACHE_MS = 10_000;

/** Makes the sandboxes of one supervisor. */
export class Sandboxes {
  private readonly etc: EtcCopy;
  private cache?: { at: number; etc: string[]; toolchains: Map<string, Toolchain> };

  constructor(private readonly folder: string) {
    this.etc = new EtcCopy(join(folder, 'etc'));
  }

  enclose(argv: string[], job: SandboxedJob, tools: SandboxTools | undefined): Enclosure {
    try {
      if (!tools) throw new Error('This worker has no sandbox');
      const network = job.sandbox.network ? new JobNetwork(job.sandbox, tools) : undefined;
      // bwrap gets no environment of its own, where LD_PRELOAD would act outside the sandbox, and no value in its argv.
      const command = [tools.bwrap, '--args', '4', '--', ...argv];
      return new Sandbox(network?.wrap(command) ?? command, this.argumentsFor(job, network), network);
    } catch (error) {
      throw isDiskFull(error) ? error : new Refusal('sandbox', (error as Error).message);
    }
  }

  private argumentsFor(job: SandboxedJob, network: JobNetwork | undefined): string[] {
    if (!this.cache || performance.now() - this.cache.at > CACHE_MS) {
      this.cache = { at: performance.now(), etc: this.etc.refresh(), toolchains: new Map() };
    }
    const hidden = [...job.sandbox.hidden, ...WORKERS_OWN, this.folder];
    const toolchain = this.toolchainFor(job, hidden, this.cache.toolchains);
    const { mounts } = job.sandbox;
    const paths = [...mounts, ...toolchain.links].map(({ path }) => path).concat(toolchain.paths);
    for (const path of paths) if (isWithin(path, '/etc')) this.etc.makePlaceFor(path);
    const plan = { mounts, hidden, toolchain, home: homedir(), isInEtc: (path: string) => this.etc.has(path) };
    const env = Object.entries({ ...toolchain.env, ...job.env, ...network?.env });
    return [
      ...ISOLATION,
      ...(network ? [] : ['--unshare-net']),
      ...(process.getuid?.() === 0 ? FOR_ROOT : []),
      ...this.cache.etc,
      ...['--symlink', job.env.HOME ?? '/tmp', PASSWD_HOME],
      ...mountArguments(plan, hostFiles),
      ...['--chdir', job.cwd],
      ...env.flatMap(([name, value]) => ['--setenv', name, value]),
    ];
  }

  private toolchainFor({ sandbox, env }: SandboxedJob, hidden: string[], known: Map<string, Toolchain>): Toolchain {
    const real = (path: string): string => trace(path, hostFiles)?.real ?? path;
    const writable = sandbox.mounts.filter((mount) => mount.writable).map((mount) => mount.path);
    const offLimits = [...hidden, ...writable].map(real);
    const isOffLimits = (path: string): boolean => offLimits.some((folder) => isWithin(path, folder));
    const entries = (sandbox.toolPath ?? env.PATH ?? '').split(':');
    const searchPath = entries.filter((entry) => !isOffLimits(entry)).join(':');
    // Jobs with one PATH share an answer, unless something in it is off limits to this job.
    const shared = known.get(searchPath);
    if (shared && !shared.paths.some(isOffLimits)) return shared;
    let particular = false;
    const toolchain = findToolchain(
      searchPath,
      homedir(),
      hostFiles,
      (path) => isOffLimits(path) && (particular = true),
    );
    if (!particular) known.set(searchPath, toolchain);
    return toolchain;
  }
}

class Sandbox implements Enclosure {
  readonly env = {};
  readonly cwd = '/';
  readonly stdio: Enclosure['stdio'];
  private child!: ChildProcess;
  private reported!: Promise<void>;
  /** The sandbox's process 1. It leads the job's process group, and its death ends every process inside. */
  private init?: { pid: number; identity: string };

  constructor(
    readonly argv: string[],
    private readonly args: string[],
    private readonly network: JobNetwork | undefined,
  ) {
    this.stdio = ['pipe', 'pipe', ...(network?.stdio ?? [])];
  }

  spawned(child: ChildProcess): void {
    this.child = child;
    const [args, info] = child.stdio.slice(4) as unknown as [Writable, Readable];
    args.end(`${this.args.splice(0).join('\0')}\0`, () => args.destroy());
    this.network?.spawned(child);
    let report = '';
    this.reported = new Promise((resolve) => {
      info.on('data', (text) => {
        report += text;
        // Closing before bwrap has written all of it would end bwrap.
        if (!report.includes('}')) return;
        const pid = Number(/"child-pid": *(\d+)/.exec(report)?.[1]);
        const identity = processIdentity(pid);
        if (identity) this.init = { pid, identity };
        info.destroy();
        resolve();
      });
    });
  }

  async complete(): Promise<void> {
    await this.reported;
    await this.network?.connect();
  }

  pauseTeardown(paused: boolean): void {
    if (!this.init) return;
    if (!paused) signalProcess(this.init.pid, 'SIGCONT');
    // Until it sleeps it may not yet have asked to die with its parent, and would then stay stopped for ever.
    else if (processStat(this.init.pid)[0] === 'S') signalProcess(this.init.pid, 'SIGSTOP');
  }

  signal(signal: NodeJS.Signals): void {
    if (this.init) signalProcess(-this.init.pid, signal);
    if (signal === 'SIGKILL') this.child.kill(signal);
  }

  async clear(): Promise<void> {
    // Process 1 is the last to go. One that is stuck in the kernel is not waited for without end.
    for (let waitMs = 1; waitMs < 5000 && this.init && isAlive(this.init.identity); waitMs *= 2) {
      signalProcess(this.init.pid, 'SIGKILL');
      await sleep(waitMs);
    }
    this.network?.close();
  }
}
