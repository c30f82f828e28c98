import type { ChildProcess } from 'node:child_process';
import { connect, isIPv4, type Server, type Socket } from 'node:net';
import { type Enclosure, Refusal } from '../supervisor/enclosure';
import type { SandboxSpec } from '../supervisor/protocol';
import { shellQuote } from '../text/wording';
import { createProxy, LINK_LOCAL, ownAddresses, splice } from './proxy';
import type { SandboxTools } from './tools';

/** Above the range that the kernel hands out, and unlike any that a stage's own server would pick. */
const PROXY_PORT = 61_080;
const MOST_CONNECTIONS = 256;

/**
 * Listens inside the job's network, hands the sockets to the supervisor and exits. So no forwarder stays in the
 * sandbox, and no path leads from it to the supervisor.
 */
const HAND_OVER_PORTS = `
process.on('message', () => process.exit());
process.on('disconnect', () => process.exit(1));
for (const port of process.argv.slice(1).map(Number)) {
  const server = require('net').createServer().listen(port, '0.0.0.0', () => process.send({ port }, server));
}`;

/**
 * Leaves slirp4netns ($0) outside the new network: a fork of this shell costs far less than one of the supervisor.
 * It starts at a line on descriptor 7, writes 1 there when it is ready, and exits when that closes.
 */
const WITH_SLIRP = `
{ read -r go && exec "$0" --configure --mtu=65520 --disable-host-loopback --ready-fd=3 --exit-fd=7 $$ tap0; } \\
  <&7 >/dev/null 2>&7 3>&7 4>&- 5>&- 6>&- &
exec "$@" 7>&-`;

/** Without slirp4netns, bwrap is the one program at hand that brings a loopback up. */
const NETWORK_BY_BWRAP = '--dev-bind / / --unshare-user --uid 0 --gid 0 --unshare-net --cap-add ALL --die-with-parent';

/**
 * A job's network namespace. It belongs to a user namespace outside the sandbox's own, so the job cannot change its
 * routes.
 */
export class JobNetwork {
  readonly env: Record<string, string> = {};
  /** The ports that the supervisor serves within it. */
  readonly ports: number[];
  private readonly blocked: string[];
  private readonly proxyPort?: number;
  private readonly servers: Server[] = [];
  private readonly connections = new Set<Socket>();
  private slirp?: Socket;

  constructor(
    spec: SandboxSpec,
    private readonly tools: SandboxTools,
  ) {
    this.blocked = spec.blockedAddresses ?? [];
    this.ports = [...new Set(spec.hostPorts)];
    const badAddress = this.blocked.find((address) => !isIPv4(address));
    const badPort = this.ports.find((port) => !Number.isInteger(port) || port < 1 || port > 65_535);
    if (badAddress !== undefined) throw new Error(`"${badAddress}" cannot be blocked: it is not an IPv4 address`);
    if (badPort !== undefined) throw new Error(`${badPort} cannot be opened: a port is from 1 to 65535`);
    if (tools.slirp) return;

    for (this.proxyPort = PROXY_PORT; this.ports.includes(this.proxyPort);) this.proxyPort++;
    this.ports.push(this.proxyPort);
    const url = `http://127.0.0.1:${this.proxyPort}`;
    for (const [name, value] of Object.entries({
      http_proxy: url,
      https_proxy: url,
      no_proxy: 'localhost,127.0.0.1,::1',
    })) {
      this.env[name] = this.env[name.toUpperCase()] = value;
    }
    this.env.NODE_USE_ENV_PROXY = '1';
  }

  /** Descriptors 6 and 7: the channel for the ports, and the line to slirp4netns. */
  get stdio(): Enclosure['stdio'] {
    return [this.ports.length > 0 ? 'ipc' : 'ignore', this.tools.slirp ? 'pipe' : 'ignore'];
  }

  /** Runs `argv` in the new network. */
  wrap(argv: string[]): string[] {
    const { bwrap, slirp } = this.tools;
    const script = ['set -e'];
    if (slirp) {
      const own = ownAddresses().filter((address) => isIPv4(address) && !/^(127\.|10\.0\.2\.(2|3|100)$)/.test(address));
      const routes = [...new Set([LINK_LOCAL, ...own, ...this.blocked])].map((to) => `route add prohibit ${to}`);
      script.push(`${shellQuote(slirp.ip)} -batch - <<END`, ...routes, 'END');
    }
    if (this.ports.length > 0) {
      script.push(
        `${shellQuote(process.execPath)} -e ${shellQuote(HAND_OVER_PORTS)} ${this.ports.join(' ')} </dev/null`,
      );
    }
    script.push('exec "$@" 6>&-');
    const inside = ['/bin/sh', '-c', script.join('\n'), 'sh', ...argv];
    if (!slirp) return [bwrap, ...NETWORK_BY_BWRAP.split(' '), ...inside];
    return [
      '/bin/sh',
      '-c',
      WITH_SLIRP,
      slirp.slirp4netns,
      slirp.unshare,
      '--user',
      '--map-root-user',
      '--net',
      ...inside,
    ];
  }

  spawned(child: ChildProcess): void {
    this.slirp = child.stdio.at(7) as Socket | undefined;
    child.on('message', (message, handle) => {
      const { port } = message as { port: number };
      const proxy = port === this.proxyPort ? createProxy(this.blocked) : undefined;
      const server = Object.assign(handle as Server, { maxConnections: MOST_CONNECTIONS });
      server.on('error', () => {});
      server.on('connection', (inside) => {
        this.keep(inside);
        if (proxy) proxy.emit('connection', inside);
        else splice(inside, this.keep(connect(port, '127.0.0.1')));
      });
      if (this.servers.push(server) === this.ports.length) child.send('taken');
    });
  }

  /** Connects the network to the outside, once it exists. */
  async connect(): Promise<void> {
    const { slirp } = this;
    if (!slirp) return;
    let said = '';
    await new Promise<void>((resolve, reject) => {
      const fail = (): void => reject(new Refusal('sandbox', `slirp4netns failed: ${said.trim()}`));
      slirp.on('data', (text) => {
        said = (said + text).slice(-1000);
        if (/^1/m.test(said)) resolve();
      });
      slirp.on('close', fail).write('\n', (error) => error && fail());
    });
  }

  close(): void {
    for (const server of this.servers) server.close();
    for (const socket of this.connections) socket.destroy();
    this.slirp?.destroy();
  }

  private keep(socket: Socket): Socket {
    this.connections.add(socket.setNoDelay());
    return socket.on('close', () => this.connections.delete(socket));
  }
}
