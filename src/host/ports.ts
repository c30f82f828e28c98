import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { refusal } from '../protocol/problems';

/** Gives the port back if it can be listened on; for 0, one that can. */
export async function requireFreePort(port: number, flag: string, host = '127.0.0.1'): Promise<number> {
  const server = createServer();
  try {
    await once(server.listen(port, host), 'listening');
  } catch (error) {
    const cause =
      (error as NodeJS.ErrnoException).code === 'EADDRINUSE'
        ? 'is taken'
        : `cannot be used (${(error as Error).message})`;
    throw refusal('unavailable', `Port ${port} ${cause}. Pick another with ${flag}.`);
  }
  const free = (server.address() as AddressInfo).port;
  await once(server.close(), 'close');
  return free;
}
