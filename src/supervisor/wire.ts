import type { Socket } from 'node:net';
import type { SandboxTools } from '../sandbox/tools';
import { LineSplitter } from './lines';
import type { Job, SlotLimits, SlotRequest } from './protocol';

/**
 * Messages are lines of JSON. A worker must be able to use the supervisor that an earlier release left running, so
 * messages only ever gain calls and optional fields. Raise this when they do: an older supervisor then makes way as
 * soon as it is idle.
 */
export const WIRE_VERSION = 1;
export const SOCKET_NAME = 'socket';

export type Call =
  | { call: 'takeSlot'; request: SlotRequest; limits: SlotLimits }
  | { call: 'waitForRoom'; agent: boolean; limits: SlotLimits }
  | { call: 'recallSlot' | 'releaseSlot' | 'stopRun'; runId: string }
  | { call: 'listSlots' }
  | { call: 'run'; job: Job; tools?: SandboxTools; limits?: SlotLimits }
  | { call: 'attach'; stateFolder: string };

export type FromWorker =
  { type: 'hello'; version: number } | ({ type: 'call'; id: number } & Call) | { type: 'abort'; id: number };

export type FromSupervisor =
  | { type: 'hello'; version: number }
  | { type: 'started'; id: number; startedAt: number }
  | { type: 'answer'; id: number; value?: unknown }
  | { type: 'error'; id: number; message: string }
  | { type: 'peerLost' };

/** Returns the function that sends. Messages of one turn go out in one write. */
export function converse<In, Out>(socket: Socket, receive: (message: In) => void): (message: Out) => void {
  const lines = new LineSplitter(Infinity, (line) => {
    let message: In;
    try {
      message = JSON.parse(line) as In;
    } catch {
      return void socket.destroy();
    }
    receive(message);
  });
  // 'close' follows every error, and is what both sides act on.
  socket.on('data', (chunk) => lines.write(chunk)).on('error', () => {});
  return (message) => {
    if (!socket.writable) return;
    socket.cork();
    socket.write(`${JSON.stringify(message)}\n`);
    process.nextTick(() => socket.uncork());
  };
}
