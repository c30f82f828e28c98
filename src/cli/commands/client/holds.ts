import { describeHold, describeTarget, type HoldTarget } from '../../../protocol/control';
import { plural } from '../../../text/wording';
import { type Reply, warn } from '../../terminal/output';
import { goingLines } from '../../views/automation';
import { connected } from './connected';

type HoldOptions = HoldTarget & { reason?: string; cancel?: boolean };

export const hold = connected(
  'Holding',
  async (matins, { repo, tenant, reason, cancel }: HoldOptions): Promise<Reply> => {
    const data = await matins.holds.set({ repo, tenant, reason, cancel });
    if (data.automations === 0 && (repo ?? tenant))
      warn(`No automation belongs to ${describeTarget(data)}. Check the name.`);
    const covered = `It covers ${plural(data.automations, 'automation')}.`;
    const cancelled = data.cancelled.map((id) => `Cancelled ${id}.`);
    return { data, lines: [describeHold(data), covered, ...cancelled, ...goingLines(data.going)] };
  },
);

export const release = connected('Releasing', async (matins, { repo, tenant }: HoldTarget): Promise<Reply> => {
  const data = await matins.holds.release({ repo, tenant });
  const lifted = data.released.map((target) => `Lifted the hold on ${describeTarget(target)}. Nothing is replayed.`);
  return { data, lines: [...(lifted.length > 0 ? lifted : ['There are no holds.']), ...data.holds.map(describeHold)] };
});
