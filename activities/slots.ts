import { grantsFor } from '../src/host/secrets';
import { covers, type HoldTarget } from '../src/protocol/control';
import type { AgentChoice, GrantedSlot, Grantee } from '../src/protocol/host';
import type { SlotRequest } from '../src/supervisor/protocol';
import { credentialOf } from './agents/launch';
import type { Site } from './site';
import { openWorkspace } from './workspace';

type Request = Omit<SlotRequest, 'agent'> & Grantee & { agents: AgentChoice[] };

export async function takeSlot(site: Site, { agents, repoOwned, ...request }: Request): Promise<GrantedSlot | 'busy'> {
  const { slots, agentSlots, hostTimeout } = site.settings;
  const { runId, ticket, startAt, scope } = request;
  if (!(await site.supervisor.takeSlot({ ...request, agent: agents.length > 0 }, { slots, agentSlots }))) return 'busy';
  try {
    openWorkspace(site.home, { runId, ticket, startAt });
    const grants = agents.length > 0 ? grantsFor(site, { scope, repoOwned }) : {};
    const credentials = agents.flatMap(
      ({ agent, model }) => (agent && credentialOf(agent, model, site.env, grants)) ?? [],
    );
    return { host: site.host, hostTimeoutMs: hostTimeout, credentials };
  } catch (error) {
    await site.supervisor.releaseSlot(runId);
    throw error;
  }
}

/** Stops every run under a hold that has not started, and says of each that had a slot whether it has. */
export async function recallWaiting(
  { supervisor }: Site,
  hold: HoldTarget,
): Promise<{ runId: string; started: boolean }[]> {
  const slots = (await supervisor.listSlots()).filter((slot) => covers(hold, slot));
  return Promise.all(slots.map(async ({ runId }) => ({ runId, ...(await supervisor.recallSlot(runId)) })));
}
