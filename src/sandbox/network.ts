import { type ChildProcess, spawn } from 'node:child_process';
import { connect, isIPv4, type Server, type Socket } from 'node:net';
import { Refusal } from '../supervisor/enclosure';
import type { SandboxSpec } from '../supervisor/protocol';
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

function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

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
  private slirp?: ChildProcess;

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

  /** Runs `argv` in the new network. Descriptor 6 is the channel for the ports. */
  wrap(argv: string[]): string[] {
    const { bwrap, slirp } = this.tools;
    const script = ['set -e'];
    if (slirp) {
      const own = ownAddresses().filter((address) => isIPv4(address) && !/^(127\.|10\.0\.2\.(2|3|100)$)/.test(address));
      const routes = [...new Set([LINK_LOCAL, ...own, ...this.blocked])].map((to) => `route add prohibit ${to}`);
      script.push(`${quote(slirp.ip)} -batch - <<END`, ...routes, 'END');
    }
    if (this.ports.length > 0) {
      script.push(`${quote(process.execPath)} -e ${quote(HAND_OVER_PORTS)} ${this.ports.join(' ')} </dev/null`);
    }
    script.push('exec "$@" 6>&-');
    // slirp4netns brings the loopback up. Without it, bwrap is the one program at hand that does.
    const namespaces = slirp
      ? [slirp.unshare, '--user', '--map-root-user', '--net']
      : [
          bwrap,
          ...'--dev-bind / / --unshare-user --uid 0 --gid 0 --unshare-net --cap-add ALL --die-with-parent'.split(' '),
        ];
    return [...namespaces, '/bin/sh', '-c', script.join('\n'), 'sh', ...argv];
  }

  servePorts(child: ChildProcess): void {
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

  /** Connects the network of process `pid` to the outside. */
  async connect(pid: number): Promise<void> {
    if (!this.tools.slirp) return;
    // It exits when descriptor 4 closes, as it does if the supervisor dies.
    const options = ['--configure', '--mtu=65520', '--disable-host-loopback', '--ready-fd=3', '--exit-fd=4'];
    const slirp = spawn(this.tools.slirp.slirp4netns, [...options, String(pid), 'tap0'], {
      env: {},
      cwd: '/',
      stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'pipe'],
    });
    this.slirp = slirp;
    let complaint = '';
    slirp.stderr?.on('data', (text) => (complaint = (complaint + text).slice(-1000)));
    await new Promise((resolve, reject) => {
      const fail = (message: string): void => reject(new Refusal('sandbox', `slirp4netns: ${message.trim()}`));
      slirp.on('error', (error) => fail(error.message)).on('close', () => fail(complaint));
      slirp.stdio?.[3]?.once('data', resolve);
    });
    slirp.stdio[3]!.destroy();
  }

  close(): void {
    for (const server of this.servers) server.close();
    for (const socket of this.connections) socket.destroy();
    this.slirp?.kill('SIGKILL');
  }

  private keep(socket: Socket): Socket {
    this.connections.add(socket.setNoDelay());
    return socket.on('close', () => this.connections.delete(socket));
  }
}
