import { existsSync, realpathSync } from 'node:fs';
import type { ConnectionOptions } from '@temporalio/client';
import { loadClientConnectConfig } from '@temporalio/envconfig';
import { refusal } from '../protocol/problems';
import { readIfThere } from './files';
import type { Home } from './home';
import { isAlive } from './process';

export const DEFAULT_NAMESPACE = 'matins';

/** What `matins up` leaves in MATINS_HOME for other commands to find it by. */
export interface EmbeddedServer {
  address: string;
  uiUrl: string;
  pid: number;
  identity: string;
  /** The `matins up` that started it. */
  owner: { pid: number; identity: string };
  /** A copy of the folder must not take this server for its own. */
  home: string;
}

export interface ServerAddress {
  /** Not envconfig's own type, which would bring the worker's types into the SDK's. */
  options: Pick<ConnectionOptions, 'tls' | 'metadata'> & { address: string; apiKey?: string };
  namespace: string;
  uiUrl?: string;
  /** Started by `matins up`, so its settings are Matins's to change. */
  embedded?: boolean;
}

export const serverFile = (home: Home): string => home.path('server.json');

export function runningServer(home: Home): EmbeddedServer | undefined {
  const saved = readIfThere(serverFile(home));
  if (saved === undefined) return undefined;
  const server = JSON.parse(saved) as EmbeddedServer;
  const isThisFolder = existsSync(server.home) && realpathSync(server.home) === realpathSync(home.root);
  return isThisFolder && isAlive(server.identity) ? server : undefined;
}

export const embeddedAddress = ({ address, uiUrl }: EmbeddedServer): ServerAddress => ({
  options: { address },
  namespace: DEFAULT_NAMESPACE,
  uiUrl,
  embedded: true,
});

/** TEMPORAL_ADDRESS if it is set; else the server of `matins up`; else Temporal's own configuration file. */
export function findServer(home: Home, env: NodeJS.ProcessEnv): ServerAddress {
  const embedded = env.TEMPORAL_ADDRESS ? undefined : runningServer(home);
  if (embedded) return embeddedAddress(embedded);

  let config;
  try {
    config = loadClientConnectConfig({ overrideEnvVars: env as Record<string, string> });
  } catch (error) {
    throw refusal('invalid_settings', `Temporal's connection settings are wrong: ${(error as Error).message}`);
  }
  const { address } = config.connectionOptions;
  if (!address) {
    throw refusal(
      'unavailable',
      `No server is running for ${home.root}. Start one with \`matins up\`, or set TEMPORAL_ADDRESS.`,
    );
  }
  return { options: { ...config.connectionOptions, address }, namespace: config.namespace || DEFAULT_NAMESPACE };
}
