import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { Payload } from '../../src/model/record';
import { until } from './wait';

export interface Sighting {
  label: string;
  /** By the stage's own clock. */
  at: number;
  payload: Payload;
  /** Lets a held stage end. */
  release(exitCode?: number): void;
  /** The stage's process is gone. */
  gone: boolean;
}

/** Sees stages start from outside Matins, over a loopback port that the sandbox is told to open. */
export async function startWitness() {
  const sightings: Sighting[] = [];
  const sockets = new Set<Socket>();
  const server = createServer((socket) => {
    sockets.add(socket.on('error', () => undefined));
    createInterface(socket).once('line', (line) => {
      const report = /^(\S+) (\S+) (\d+) (.*)$/.exec(line);
      // Ports are reused, so a client of another test can knock here. A stage that is turned away fails.
      if (!report) return void socket.end('1\n');
      const [, mode, label, at, payload] = report;
      const release = (exitCode = 0) => void socket.end(`${exitCode}\n`);
      const sighting = { label, at: Number(at), payload: JSON.parse(payload), release, gone: false };
      socket.on('close', () => (sighting.gone = true));
      sightings.push(sighting);
      if (mode === 'pass') release();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const command = (mode: string) => (label: string) =>
    `bash -c 'at=$(date +%s%3N); exec 3<>/dev/tcp/127.0.0.1/${port}; echo "${mode} ${label} $at $MATINS_PAYLOAD" >&3; read code <&3; exit $code'`;
  const seen = (label: string) => sightings.filter((sighting) => sighting.label === label);
  return {
    port,
    sightings,
    /** A command that reports and exits 0. */
    pass: command('pass'),
    /** A command that reports and waits for `release`. */
    hold: command('hold'),
    seen,
    /** Waits for the nth start of a label, counting from 1. */
    nth: async (label: string, n = 1, timeoutMs?: number) =>
      until(() => seen(label)[n - 1], `start ${n} of ${label}`, timeoutMs),
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
