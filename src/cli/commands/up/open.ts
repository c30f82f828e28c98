import { openContext } from '../../../client/context';
import { Matins } from '../../../client/matins';
import { NO_WORKER } from '../../../client/workers';
import type { ServerAddress } from '../../../host/address';
import { startHttp } from '../../../http/server';
import { startWorker } from '../../../worker/worker';
import type { Lifetime } from '../../lifetime';
import { type Format, note, print, toJson, warn, withProgress, write } from '../../terminal/output';
import { bold, facts, indent } from '../../terminal/text';
import { changeLines } from '../../views/automation';
import { runDemo } from './demo';
import { heldLog } from './log';

interface Opening extends Format {
  server: ServerAddress;
  port: number;
  recipe?: { file: string; text: string };
  demo?: boolean;
}

/** Starts everything that needs the server. */
export async function open(lifetime: Lifetime, { server, port, recipe, demo, json }: Opening): Promise<void> {
  const context = await lifetime.during(openContext({}, server));
  const matins = new Matins(context);
  const { log, release } = heldLog({ json });
  const starting = Promise.all([
    startWorker({ context, log, report: note }),
    startHttp({ matins, host: '127.0.0.1', port }),
  ]);
  const [worker, http] = await withProgress('Starting the worker', lifetime.during(starting));
  lifetime.onStop(() => Promise.all([worker.stop(), http.close()]));
  lifetime.needs('The worker', worker.stopped);

  const applying = recipe && withProgress('Applying', matins.automations.apply(recipe.file, recipe.text));
  const applied = applying && (await lifetime.during(applying));
  const { address } = server.options;
  if (json) {
    await write(
      toJson({
        ready: true,
        url: http.url,
        signInUrl: http.signInUrl,
        uiUrl: server.uiUrl,
        address,
        changes: applied?.changes,
      }),
    );
  } else {
    const places = {
      Dashboard: http.signInUrl,
      'Temporal Web UI': server.uiUrl,
      Temporal: address,
      State: context.home.root,
    };
    print([
      [bold('Matins is ready.'), ' Ctrl-C stops it.'],
      ...indent(facts(places)),
      '',
      ...(applied ? [...changeLines(applied.changes), ''] : []),
    ]);
  }
  // The server takes a moment to list a worker that has just begun to poll.
  applied?.warnings.filter((warning) => !warning.includes(NO_WORKER)).forEach(warn);
  if (worker.sandbox.state === 'unavailable') warn(worker.sandbox.cause);
  if (demo) await lifetime.during(runDemo(matins, { json }));
  release();
}
