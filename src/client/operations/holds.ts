import { z } from 'zod';
import { type Hold, holdSchema } from '../../model/fleet';
import { CONTROL_MESSAGES, covers, describeTarget } from '../../protocol/control';
import { SECOND } from '../../protocol/duration';
import { CONTROL_ID } from '../../protocol/names';
import { refusal } from '../../protocol/problems';
import { RUN_MESSAGES } from '../../protocol/run';
import { listAutomations } from '../automations';
import { type Context, readControl, update } from '../context';
import { callHost } from '../hosts';
import { operation, text } from '../operation';
import { mapPooled } from '../pool';
import { listRecords, peekRun } from '../records';
import { where } from '../visibility';
import { listWorkers, requireWorker } from '../workers';
import { requestCancel } from './runs';

const target = {
  repo: text.toLowerCase().optional().describe("A repo's short name."),
  tenant: text.optional(),
};

/** Whether the run may have started, as is taken of one that does not answer. */
const readmit = (context: Context, runId: string): Promise<boolean> =>
  update<boolean>(context, runId, RUN_MESSAGES.readmit, undefined, 20 * SECOND).catch(() => true);

export const setHold = operation({
  summary: 'Stop everything, one tenant or one repo from running. Firings under a hold leave `held` records.',
  route: { method: 'POST', path: '/holds' },
  input: z.strictObject({
    ...target,
    reason: text.optional(),
    cancel: z.boolean().default(false).describe('Also cancel the runs that are going.'),
  }),
  output: holdSchema.extend({
    automations: z.number().describe('How many automations it covers now.'),
    going: z.array(z.string()).describe('Runs that had started already, or may have on a host that does not answer.'),
    cancelled: z.array(z.string()),
  }),
  async handler(context, { cancel, ...request }) {
    await requireWorker(context);
    const hold = await update<Hold>(context, CONTROL_ID, CONTROL_MESSAGES.hold, request);

    // A run admitted before the hold has a slot, so asking each host finds it, however far the index lags.
    const hosts = [...new Set((await listWorkers(context)).map(({ host }) => host))];
    const answers = await mapPooled(hosts, (host) => callHost(context, host, 'recallWaiting', hold));
    const slots = answers.flatMap((call) => call?.answer ?? []);
    const [automations, open] = await Promise.all([
      listAutomations(context, [where.is('repo', hold.repo)]),
      listRecords(context, [where.open, where.is('repo', hold.repo)]),
    ]);
    const covered = new Set(
      automations.filter(({ definition }) => covers(hold, definition)).map(({ definition }) => definition.id),
    );
    const listed = open.filter(({ automation }) => !hold.tenant || covered.has(automation));
    const idsWith = (status: string): string[] =>
      listed.filter((record) => record.status === status).map(({ id }) => id);
    // A host may not answer, and a server that has just restarted knows none. Such runs answer for themselves.
    const unseen = [...idsWith('scheduled'), ...idsWith('queued')].filter(
      (id) => !slots.some(({ runId }) => runId === id),
    );
    const asked = await mapPooled(unseen, async (runId) => ({ runId, started: await readmit(context, runId) }));
    const started = [...slots, ...asked].filter((run) => run.started).map(({ runId }) => runId);
    const candidates = [...new Set([...started, ...idsWith('running')])];
    const stillOpen = await mapPooled(candidates, async (id) =>
      (await peekRun(context, id))?.state === 'open' ? [id] : [],
    );
    const going = stillOpen.flat().sort();

    const cancelled = cancel ? [...new Set([...going, ...idsWith('queued')])] : [];
    await mapPooled(cancelled, (id) => requestCancel(context, id));
    return { ...hold, automations: covered.size, going: cancel ? [] : going, cancelled };
  },
});

export const releaseHold = operation({
  summary: 'Lift one hold. Nothing that it stopped is replayed.',
  route: { method: 'DELETE', path: '/holds' },
  input: z.strictObject(target),
  output: z.object({ released: z.array(holdSchema), holds: z.array(holdSchema).describe('Those that remain.') }),
  async handler(context, lifted) {
    await requireWorker(context);
    const answer = await update<{ released: Hold[]; holds: Hold[] }>(
      context,
      CONTROL_ID,
      CONTROL_MESSAGES.release,
      lifted,
    );
    if (answer.released.length > 0 || answer.holds.length === 0) return answer;
    const others = answer.holds.map(describeTarget).join(', ');
    throw refusal('not_found', `There is no hold on ${describeTarget(lifted)}. There are holds on: ${others}.`);
  },
});

export const listHolds = operation({
  summary: 'List the holds in force.',
  route: { method: 'GET', path: '/holds' },
  input: z.strictObject({}),
  output: z.array(holdSchema),
  handler: async (context) => (await readControl(context)).holds,
});
