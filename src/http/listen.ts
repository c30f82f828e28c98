import { once } from 'node:events';
import { createServer } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import type { Hono } from 'hono';
import type { Matins } from '../client/matins';
import { refusal } from '../protocol/problems';

export interface ServerOptions {
  matins: Matins;
  host: string;
  /** 0 takes any free port. */
  port: number;
}

export interface Listening {
  url: string;
  close(): Promise<void>;
}

/** The name by which a server that listens on `host` is reached from its own machine. */
export function reachableName(host: string): string {
  if (host === '0.0.0.0' || host === '::') return '127.0.0.1';
  return isIPv6(host) ? `[${host}]` : host;
}

export async function listen(app: Hono, host: string, port: number): Promise<Listening> {
  const server = createServer(getRequestListener(app.fetch, { overrideGlobalObjects: false }));
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const cause = code === 'EADDRINUSE' ? 'it is taken. Stop what uses it, or choose another port.' : message;
    throw refusal('unavailable', `Cannot listen on port ${port} of ${host}: ${cause}`);
  }
  return {
    url: `http://${reachableName(host)}:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
