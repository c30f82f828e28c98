import { requireFreePort } from '../../../host/ports';
import { refusal } from '../../../protocol/problems';
import { DASHBOARD_PORT } from '../../lifetime';
import { note } from '../../terminal/output';

const PORTS = {
  temporalPort: { flag: '--temporal-port', usual: 7233, user: 'Temporal' },
  uiPort: { flag: '--ui-port', usual: 8233, user: 'the Temporal Web UI' },
  port: { flag: '--port', usual: DASHBOARD_PORT, user: 'the dashboard' },
};

type Name = keyof typeof PORTS;
export type PortOptions = Partial<Record<Name, number>>;

/** A port that was asked for must be free. A default that is taken gives way to any free one. */
export async function choosePorts(asked: PortOptions): Promise<Record<Name, number>> {
  const names = Object.keys(PORTS) as Name[];
  const chosen = new Map<Name, number>();
  const holderOf = (port: number): Name | undefined => names.find((name) => chosen.get(name) === port);

  for (const name of names) {
    const port = asked[name];
    if (!port) continue;
    const rival = holderOf(port);
    if (rival)
      throw refusal(
        'invalid_input',
        `${PORTS[rival].flag} and ${PORTS[name].flag} are both ${port}. Give each its own.`,
      );
    chosen.set(name, await requireFreePort(port, PORTS[name].flag));
  }
  for (const name of names.filter((open) => !chosen.has(open))) {
    const { flag, usual, user } = PORTS[name];
    const wanted = asked[name] ?? usual;
    let port = await requireFreePort(wanted, flag).catch(() => undefined);
    while (port === undefined || holderOf(port)) port = await requireFreePort(0, flag);
    if (wanted !== 0 && port !== wanted)
      note(`Port ${wanted} is taken, so ${user} is on ${port}. ${flag} chooses another.`);
    chosen.set(name, port);
  }
  return Object.fromEntries(chosen) as Record<Name, number>;
}
