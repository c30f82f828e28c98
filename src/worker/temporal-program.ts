import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { namesIn } from '../host/files';
import { cacheFolder, ensureProgram } from '../host/programs';
import { DAY } from '../protocol/duration';
import { refusal } from '../protocol/problems';

const VERSION = 'v1.7.0';

/** The SDK downloads the CLI only as a step of starting a server, so one is started and stopped again. */
async function download(folder: string): Promise<void> {
  const { Runtime } = await import('@temporalio/worker');
  mkdirSync(folder, { recursive: true });
  const server = await Runtime.instance().createEphemeralServer({
    type: 'dev-server',
    exe: {
      type: 'cached-download',
      downloadDir: folder,
      version: VERSION,
      ttl: DAY,
      sdkName: 'sdk-typescript',
      sdkVersion: '1.28.0',
    },
    namespace: 'default',
    ip: '127.0.0.1',
    port: null,
    uiPort: null,
    dbFilename: null,
    ui: false,
    log: { format: 'pretty', level: 'error' },
    extraArgs: [],
    startupTimeout: null,
  });
  await Runtime.instance().shutdownEphemeralServer(server);
}

/** Temporal's CLI: from PATH, else from conda-forge, else from Temporal's own downloads. */
export async function temporalProgram(report: (progress: string) => void): Promise<string> {
  const folder = join(cacheFolder(), `temporal-download-${VERSION}`);
  const downloaded = (): string | undefined => {
    const name = namesIn(folder).find((file) => !file.endsWith('.downloading'));
    return name && join(folder, name);
  };
  const found = (await ensureProgram('temporal', report)) ?? downloaded();
  if (found) return found;

  report("Downloading Temporal's server, once ...");
  const cause = await download(folder).then(
    () => 'no file arrived',
    (error: Error) => error.message,
  );
  const program = downloaded();
  if (program) return program;
  throw refusal(
    'unavailable',
    `Temporal's CLI could not be downloaded (${cause}). Install \`temporal\` on PATH: https://docs.temporal.io/cli`,
  );
}
