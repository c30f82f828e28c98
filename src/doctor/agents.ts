import { devNull } from 'node:os';
import { credentialOf, prepareAgent } from '../../activities/agents/launch';
import { findOnPath } from '../host/programs';
import type { Automation } from '../model/automation';
import { AGENT_NAMES, type AgentName } from '../protocol/definition';
import { someOf } from '../text/wording';
import { type Check, fromMessage, ok } from './check';
import { grantsOf, type Surroundings } from './grants';

/** What a stage would be refused with, if it would be. */
async function obstacle(
  { env }: Surroundings,
  agent: AgentName,
  grants: Record<string, string>,
  model?: string,
): Promise<string | undefined> {
  if (findOnPath(agent, env.PATH ?? '') && credentialOf(agent, model, env, grants)) return undefined;
  // It refuses before it writes anything, so no place is needed.
  const answer = await prepareAgent({
    agent,
    model,
    workerEnv: env,
    grants,
    checkout: devNull,
    home: devNull,
    sandboxed: true,
  });
  return 'refused' in answer ? answer.message : undefined;
}

async function checkAgent(site: Surroundings, agent: AgentName, automations: Automation[]): Promise<Check[]> {
  const name = `agent ${agent}`;
  const works = [ok(name, 'It is on PATH and has a credential. The credential was not tried.')];
  const uses = await Promise.all(
    automations.flatMap((automation) =>
      automation.stages
        .filter((stage) => stage.agent === agent)
        .map(async ({ model }) => ({
          id: automation.id,
          message: await obstacle(site, agent, grantsOf(site, automation), model),
        })),
    ),
  );
  if (uses.length === 0) {
    const message = await obstacle(site, agent, grantsOf(site));
    return message ? [fromMessage(name, 'unused', message)] : works;
  }
  const messages = [...new Set(uses.flatMap(({ message }) => message ?? []))];
  if (messages.length === 0) return works;
  return messages.map((message) => {
    const check = fromMessage(name, 'problem', message);
    const stopped = uses.filter((use) => use.message === message).map(({ id }) => id);
    return { ...check, detail: `${check.detail} This stops ${someOf([...new Set(stopped)])}.` };
  });
}

export const checkAgents = async (site: Surroundings, automations: Automation[]): Promise<Check[]> =>
  (await Promise.all(AGENT_NAMES.map((agent) => checkAgent(site, agent, automations)))).flat();
