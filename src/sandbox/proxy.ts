import { lookup } from 'node:dns/promises';
import { once } from 'node:events';
import { createServer, type IncomingMessage, request, type Server } from 'node:http';
import { BlockList, connect, isIPv6, type LookupFunction, type Socket } from 'node:net';
import { networkInterfaces } from 'node:os';
import { type Duplex, pipeline } from 'node:stream';

/** Link-local, where clouds keep their machines' credentials. */
export const LINK_LOCAL = '169.254.0.0/16';
const CLOSED_RANGES = [LINK_LOCAL, '0.0.0.0/8', '127.0.0.0/8', '::/127', 'fe80::/10', 'fd00:ec2::/32'];

export function ownAddresses(): string[] {
  return Object.values(networkInterfaces()).flatMap((addresses) => addresses?.map(({ address }) => address) ?? []);
}

export function isClosed(address: string, blocked: string[]): boolean {
  const family = (each: string): 'ipv4' | 'ipv6' => (isIPv6(each) ? 'ipv6' : 'ipv4');
  const closed = new BlockList();
  for (const each of blocked) closed.addAddress(each, family(each));
  for (const [start = '', bits] of CLOSED_RANGES.map((range) => range.split('/'))) {
    closed.addSubnet(start, Number(bits), family(start));
  }
  return closed.check(address, family(address));
}

/** Joins two connections. Either may finish sending while the other goes on. */
export function splice(one: Duplex, other: Duplex): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.allowHalfOpen = true;
    from.on('error', () => to.destroy()).on('close', () => from.readableEnded || to.destroy());
    from.pipe(to);
  }
}

async function connectOutside(url: URL, blocked: string[]): Promise<Socket> {
  const host = url.hostname.replace(/^\[|\]$/g, '');
  const closed = [...blocked, ...ownAddresses()];
  const open = (await lookup(host, { all: true })).filter(({ address }) => !isClosed(address, closed));
  if (open.length === 0) throw Object.assign(new Error(`${host} is closed to stages`), { status: 403 });
  // The addresses that were checked are the ones used: a second look-up could answer otherwise.
  const checked: LookupFunction = (_name, _options, answer) => process.nextTick(answer, null, open);
  const socket = connect({ host, port: Number(url.port || 80), lookup: checked, autoSelectFamily: true });
  await once(socket, 'connect');
  return socket;
}

function refuse(client: Duplex, error: Error & { status?: number }): void {
  const status = error.status === 403 ? '403 Forbidden' : '502 Bad Gateway';
  client.end(`HTTP/1.1 ${status}\r\nconnection: close\r\n\r\nmatins: ${error.message}\n`);
}

/** A job's way out where it can have no network device. It never listens: connections are handed to it. */
export function createProxy(blocked: string[]): Server {
  const proxy = createServer({ requestTimeout: 0 }, async (incoming, outgoing) => {
    try {
      const url = new URL(incoming.url!);
      if (url.protocol !== 'http:') throw new Error(`${url.protocol} needs CONNECT`);
      const socket = await connectOutside(url, blocked);
      outgoing.on('close', () => socket.destroy());
      const { 'proxy-connection': _, ...headers } = incoming.headers;
      const path = url.pathname + url.search;
      const onward = request({ createConnection: () => socket, method: incoming.method, path, headers });
      pipeline(
        incoming,
        onward.on('error', () => outgoing.destroy()),
        () => {},
      );
      const [response] = (await once(onward, 'response')) as [IncomingMessage];
      pipeline(response, outgoing.writeHead(response.statusCode!, response.rawHeaders), () => {});
    } catch (error) {
      refuse(incoming.socket, error as Error);
    }
  });
  return proxy.on('connect', async (incoming, client, head) => {
    client.on('error', () => {});
    try {
      const socket = await connectOutside(new URL(`http://${incoming.url}`), blocked);
      if (client.destroyed) return void socket.destroy();
      client.write('HTTP/1.1 200 OK\r\n\r\n');
      socket.write(head);
      splice(client, socket);
    } catch (error) {
      refuse(client, error as Error);
    }
  });
}
