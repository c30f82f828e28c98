import { lookup } from 'node:dns/promises';
import type { Logger } from 'pino';
import { sharedRead } from '../client/shared-read';
import { SECOND } from '../protocol/duration';

/** Follows the addresses of hosts that stages may not reach. A name that stops resolving keeps its last ones. */
export function followAddresses(
  hosts: string[],
  log: Pick<Logger, 'warn'>,
  resolve = (host: string): Promise<{ address: string }[]> => lookup(host, { all: true, family: 4 }),
): () => Promise<string[]> {
  const known = new Map<string, string[]>();
  const refresh = async (host: string): Promise<void> => {
    try {
      known.set(
        host,
        (await resolve(host)).map(({ address }) => address),
      );
    } catch {
      if (known.has(host)) return;
      log.warn(`${host} has no IPv4 address, so it is not closed to stages until it has one.`);
      known.set(host, []);
    }
  };
  return sharedRead(SECOND, async () => {
    await Promise.all(hosts.map(refresh));
    // The host's loopback is closed already, and the stage's own must stay open.
    return [...known.values()].flat().filter((address) => !address.startsWith('127.'));
  });
}
