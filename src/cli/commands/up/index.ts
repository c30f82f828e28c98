import { Home } from '../../../host/home';
import { policyOf, readSettings } from '../../../host/settings';
import { MatinsError } from '../../../protocol/problems';
import { reclaimHome, startEmbeddedServer } from '../../../worker/embedded';
import { runService } from '../../lifetime';
import { asApplied, readRecipeFile } from '../../recipe-file';
import { type Format, note, warn, withProgress } from '../../terminal/output';
import { choosePorts, type PortOptions } from './ports';

interface UpOptions extends PortOptions, Format {
  file?: string;
  demo?: boolean;
}

async function checkFile(home: Home, file: string | undefined): Promise<{ file: string; text: string } | undefined> {
  const policy = policyOf(readSettings(home));
  if (file === undefined) return undefined;
  const text = await readRecipeFile(file);
  const { problems } = (await import('../../../recipe/read')).readRecipe(text, asApplied(file, policy));
  if (problems.length > 0) throw new MatinsError(problems);
  return { file, text };
}

export const up = (options: UpOptions): Promise<undefined> =>
  runService(async (lifetime) => {
    const home = new Home();
    const recipe = await checkFile(home, options.file);
    home.prepare();
    // A server left by a killed `up` may hold the very ports that are asked for.
    await reclaimHome(home);
    const ports = await choosePorts(options);
    if (process.env.TEMPORAL_ADDRESS) warn('TEMPORAL_ADDRESS is set. Unset it for other commands to find this server.');

    // The rest is slow to load, so that is done while the server starts.
    const load = () => import('./open');
    const stopping = new AbortController();
    const starting = startEmbeddedServer({
      home,
      port: ports.temporalPort,
      uiPort: ports.uiPort,
      report: note,
      onSpawn: load,
      signal: stopping.signal,
    });
    lifetime.onStop(async () => {
      stopping.abort();
      await (await starting).stop();
    });
    const { server, exited } = await withProgress('Starting Temporal', lifetime.during(starting));
    lifetime.needs(`Temporal's server (its log is ${home.path('temporal', 'server.log')})`, exited);
    await (await load()).open(lifetime, { ...options, server, recipe, port: ports.port });
  });
