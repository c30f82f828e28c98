import type { Socket } from 'node:net';
import { resolve as absolute } from 'node:path';
import type { SandboxTools } from '../sandbox/tools';
import { dial } from './dial';
import type { SlotLimits, Supervisor } from './protocol';
import { type Call, converse, type FromSupervisor, type FromWorker, WIRE_VERSION } from './wire';

/** A call that has seen this many supervisors die may be what kills them. */
const MOST_SENDINGS = 20;

interface CallOptions {
  signal?: AbortSignal;
  onStart?: (startedAt: number) => void;
}

interface Pending {
  call: Call;
  sendings: number;
  onStart?: CallOptions['onStart'];
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

/** Carries calls to the supervisor. Each is safe to repeat, so those left open when it dies go to the next one. */
class Connection {
  private readonly peerListeners: (() => void)[] = [];
  private readonly pending = new Map<number, Pending>();
  private readonly closing = new AbortController();
  private link?: { socket: Socket; send(message: FromWorker): void };
  private dialling = false;
  private lastId = 0;

  constructor(private readonly folder: string) {}

  async call<T>(call: Call, { signal, onStart }: CallOptions = {}): Promise<T> {
    this.closing.signal.throwIfAborted();
    signal?.throwIfAborted();
    const id = ++this.lastId;
    const abort = (): void => {
      this.link?.send({ type: 'abort', id });
      this.take(id)?.reject(signal!.reason);
    };
    signal?.addEventListener('abort', abort);
    try {
      return await new Promise<T>((resolve, reject) => {
        this.pending.set(id, { call, sendings: 0, onStart, resolve, reject });
        if (this.link) this.send(id);
        else void this.open();
      });
    } finally {
      signal?.removeEventListener('abort', abort);
    }
  }

  onPeerLost(listener: () => void): void {
    this.peerListeners.push(listener);
    if (!this.link) void this.open();
  }

  close(): void {
    this.closing.abort(new Error('The connection to the supervisor is closed'));
    this.link?.socket.destroy();
    this.rejectAll(this.closing.signal.reason);
  }

  private take(id: number): Pending | undefined {
    const pending = this.pending.get(id);
    this.pending.delete(id);
    return pending;
  }

  private rejectAll(error: unknown): void {
    for (const id of this.pending.keys()) this.take(id)?.reject(error);
  }

  private send(id: number): void {
    const pending = this.pending.get(id)!;
    if (++pending.sendings <= MOST_SENDINGS) this.link!.send({ type: 'call', id, ...pending.call });
    else this.take(id)!.reject(new Error(`The supervisor keeps dying. See supervisor.log in ${this.folder}`));
  }

  private async open(): Promise<void> {
    if (this.dialling || this.closing.signal.aborted) return;
    this.dialling = true;
    try {
      const socket = await dial(this.folder, this.closing.signal);
      if (this.closing.signal.aborted) return void socket.destroy();
      this.link = { socket, send: converse<FromSupervisor, FromWorker>(socket, (message) => this.receive(message)) };
      socket.on('close', () => {
        this.link = undefined;
        if (this.pending.size > 0 || this.peerListeners.length > 0) void this.open();
      });
      this.link.send({ type: 'hello', version: WIRE_VERSION });
      for (const id of this.pending.keys()) this.send(id);
    } catch (error) {
      this.rejectAll(error);
    } finally {
      this.dialling = false;
    }
  }

  private receive(message: FromSupervisor): void {
    if (message.type === 'answer') this.take(message.id)?.resolve(message.value);
    else if (message.type === 'error') this.take(message.id)?.reject(new Error(message.message));
    else if (message.type === 'peerLost') for (const listener of this.peerListeners) listener();
    else if (message.type === 'started') this.pending.get(message.id)?.onStart?.(message.startedAt);
  }
}

/** Connects at the first call, and starts the folder's supervisor if it has none. */
export function connectSupervisor(options: { folder: string; sandbox?: SandboxTools }): Supervisor {
  const connection = new Connection(absolute(options.folder));
  // Sent with each job, since a supervisor that has just started has seen no slot taken.
  let limits: SlotLimits | undefined;
  return {
    takeSlot: (request, given) => connection.call({ call: 'takeSlot', request, limits: (limits = given) }),
    waitForRoom: (agent, given, signal) =>
      connection.call({ call: 'waitForRoom', agent, limits: (limits = given) }, { signal }),
    recallSlot: (runId) => connection.call({ call: 'recallSlot', runId }),
    releaseSlot: (runId) => connection.call({ call: 'releaseSlot', runId }),
    listSlots: () => connection.call({ call: 'listSlots' }),
    run: (job, callOptions) => connection.call({ call: 'run', job, tools: options.sandbox, limits }, callOptions),
    attach: (stateFolder, callOptions) => connection.call({ call: 'attach', stateFolder }, callOptions),
    stopRun: (runId) => connection.call({ call: 'stopRun', runId }),
    onPeerLost: (listener) => connection.onPeerLost(listener),
    close: () => connection.close(),
  };
}
