import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync } from 'node:fs';
import { Socket } from 'node:net';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { within } from './alarm';
import { Tail } from './capped-file';
import { type Enclosure, Refusal } from './enclosure';
import type { PipeSupply } from './pipes';

const SETUP_MS = 60_000;
const DRAIN_MS = 1000;
const GO = Buffer.from('\n');

/** Says that it is ready and waits for a line. If the supervisor dies, the read fails and nothing runs. */
const WAIT = 'echo >&3; read -r matins_gate <&3 || exit 125; unset matins_gate; exec 3>&-';

/** Puts a command behind the gate. A shell command runs in the gate's own shell, which saves an exec when it is due. */
export function behindGate(argv: string[]): string[] {
  const [program, flag, command] = argv;
  if (argv.length === 3 && program === '/bin/sh' && flag === '-c') {
    // With a trap the shell outlasts its foreground command, which so gets its time to clean up when it is stopped.
    const traps = "trap 'exit 143' TERM; trap 'exit 130' INT";
    return ['/bin/sh', '-c', `${traps}; ${WAIT}; eval "set --; $1"`, '/bin/sh', command!];
  }
  const check = 'command -v -- "$1" >/dev/null || { echo missing >&3; exit 127; }';
  return ['/bin/sh', '-c', `${check}; ${WAIT}; exec "$@"`, '/bin/sh', ...argv];
}

/** A process that exists and has not begun its work. */
export class GatedProcess {
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** A death by signal n is 128 + n. */
  readonly exited: Promise<number>;
  private readonly child: ChildProcess;
  private readonly gate: Socket;
  private readonly drained: Promise<unknown>;
  private disposal?: Promise<void>;

  static async spawn(enclosure: Enclosure, stdin: string | undefined, supply: PipeSupply): Promise<GatedProcess> {
    const pipes = process.platform === 'linux' ? supply.takeTwo() : undefined;
    const [out, err] = pipes?.map((pipe) => pipe.write) ?? (['pipe', 'pipe'] as const);
    let child: ChildProcess;
    try {
      child = spawn(enclosure.argv[0]!, enclosure.argv.slice(1), {
        env: enclosure.env,
        cwd: enclosure.cwd,
        detached: true,
        stdio: [stdin === undefined ? 'ignore' : 'pipe', out, err, 'pipe', ...enclosure.stdio],
      });
      if (child.pid === undefined) await once(child, 'spawn');
    } catch (error) {
      for (const pipe of pipes ?? []) closeSync(pipe.read);
      throw error;
    } finally {
      for (const pipe of pipes ?? []) closeSync(pipe.write);
    }
    const [stdout, stderr] = pipes?.map((pipe) => new Socket({ fd: pipe.read, writable: false })) ?? [];
    return new GatedProcess(enclosure, child, stdout ?? child.stdout!, stderr ?? child.stderr!, stdin);
  }

  private constructor(
    readonly enclosure: Enclosure,
    child: ChildProcess,
    stdout: Readable,
    stderr: Readable,
    stdin: string | undefined,
  ) {
    this.child = child;
    this.stdout = stdout;
    this.stderr = stderr;
    this.gate = child.stdio[3] as Socket;
    // A process that closes its end early shows that in its exit code.
    for (const emitter of [child, stdout, stderr, ...child.stdio]) emitter?.on('error', () => {});
    this.exited = new Promise((resolve) =>
      child.once('exit', (code, signal) => resolve(code ?? 128 + constants.signals[signal!])),
    );
    this.drained = Promise.all([stdout, stderr].map((stream) => new Promise((done) => stream.once('close', done))));
    child.stdin?.end(stdin);
    enclosure.spawned(child);
  }

  /** Resolves once a single write is all that is left to do. */
  async ready(program: string, cause: Refusal['cause']): Promise<void> {
    let answer = '';
    const answered = new Promise<void>((resolve) => {
      this.gate.once('data', (data) => resolve(void (answer = String(data)))).once('close', resolve);
    });
    await within(SETUP_MS, answered);
    if (answer.startsWith('missing')) throw new Refusal('spawn', `${program} was not found on the stage's PATH`);
    if (!answer) {
      const complaint = new Tail(1024);
      this.stderr.on('data', (chunk: Buffer) => complaint.write(chunk));
      await this.dispose();
      throw new Refusal(cause, complaint.read().toString().trim() || 'The process did not come up');
    }
    if (!(await within(SETUP_MS, this.enclosure.complete()))) throw new Refusal(cause, 'The network did not come up');
  }

  release(): void {
    this.gate.write(GO);
  }

  kill(): void {
    this.enclosure.signal('SIGKILL');
  }

  /** Ends every process, and reads what they have written. */
  dispose(): Promise<void> {
    this.disposal ??= (async () => {
      this.gate.destroy();
      if (this.child.exitCode === null && this.child.signalCode === null) this.kill();
      await this.exited;
      await this.enclosure.clear();
      this.stdout.resume();
      this.stderr.resume();
      // A stray that could not be found may hold the pipes for ever.
      await within(DRAIN_MS, this.drained);
      for (const stream of [this.stdout, this.stderr, ...this.child.stdio]) stream?.destroy();
    })();
    return this.disposal;
  }
}
