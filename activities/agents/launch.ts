import { createHash } from 'node:crypto';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { findOnPath } from '../../src/host/programs';
import type { AgentName } from '../../src/protocol/definition';
import type { AgentChoice } from '../../src/protocol/host';
import { NoAccess, type Operator, type Place, type Setup } from './adapter';
import { CLAUDE_KEYS, setUpClaude } from './claude';
import { CODEX_KEYS, setUpCodex } from './codex';
import { GEMINI_KEYS, setUpGemini } from './gemini';
import { installPaths } from './install';
import { OPENCODE_KEYS, setUpOpencode } from './opencode';

export interface AgentRequest extends Operator, Place {
  agent: AgentName;
}

export interface AgentLaunch {
  /** The prompt goes on stdin. */
  argv: string[];
  /** To be laid over the stage's own environment. */
  env: Record<string, string>;
  /** Values to mask. */
  secrets: string[];
  /** Read-only paths that the program needs in a sandbox. */
  mounts: string[];
  hostPorts: number[];
}

export interface AgentRefusal {
  refused: 'agent_missing' | 'agent_auth';
  message: string;
}

const AGENTS: Record<AgentName, { npmPackage: string; setUp(operator: Operator): Setup }> = {
  claude: { npmPackage: '@anthropic-ai/claude-code', setUp: setUpClaude },
  codex: { npmPackage: '@openai/codex', setUp: setUpCodex },
  gemini: { npmPackage: '@google/gemini-cli', setUp: setUpGemini },
  opencode: { npmPackage: 'opencode-ai', setUp: setUpOpencode },
};

/** A shorter one is a stand-in such as "ollama", and masking it would spoil ordinary text. */
const SHORTEST_KEY = 8;
const worthMasking = (keys: string[]): string[] => [...new Set(keys)].filter((key) => key.length >= SHORTEST_KEY);

export const AGENT_KEY_NAMES: readonly string[] = [
  ...new Set([...CLAUDE_KEYS, ...CODEX_KEYS, ...GEMINI_KEYS, ...OPENCODE_KEYS]),
];

/** Writes the agent's configuration into `home`, and says how to start it. */
export async function prepareAgent(request: AgentRequest): Promise<AgentLaunch | AgentRefusal> {
  const { agent, workerEnv, home } = request;
  const program = findOnPath(agent, workerEnv.PATH ?? '');
  if (!program) {
    const fix = `Install it with \`npm install -g ${AGENTS[agent].npmPackage}\`, or restart the worker with its folder on PATH.`;
    return { refused: 'agent_missing', message: `${agent} is not on the worker's PATH. ${fix}` };
  }
  const setup = setUp(agent, request);
  if (setup instanceof NoAccess) return { refused: 'agent_auth', message: setup.message };

  const { args, env, files = {} } = setup.command(request);
  for (const [file, content] of Object.entries(files)) {
    await mkdir(dirname(file), { recursive: true, mode: 0o700 });
    await writeFile(file, content, { mode: 0o600 });
  }
  return {
    argv: [program, ...args],
    env: { ...env, HOME: home },
    secrets: worthMasking(setup.secrets),
    mounts: [...new Set([program, ...installPaths(program)])],
    hostPorts: loopbackPorts(setup.baseUrl),
  };
}

/** A label, safe to show, that is the same for all runs that would use one credential. Undefined when there is none. */
export function credentialOf(
  agent: AgentName,
  model: string | undefined,
  workerEnv: NodeJS.ProcessEnv,
  grants: Record<string, string>,
): string | undefined {
  const setup = setUp(agent, { model, workerEnv, grants });
  if (setup instanceof NoAccess) return undefined;
  return `${agent}:${createHash('sha256').update(setup.identity).digest('hex').slice(0, 8)}`;
}

/** The worker's own keys, and whatever else these agents would be given, such as a key that is read from a file. */
export function agentSecrets(
  agents: AgentChoice[],
  workerEnv: NodeJS.ProcessEnv,
  grants: Record<string, string>,
): string[] {
  const given = agents.flatMap(({ agent, model }) => {
    const setup = agent && setUp(agent, { model, workerEnv, grants });
    return setup && !(setup instanceof NoAccess) ? setup.secrets : [];
  });
  return worthMasking([...AGENT_KEY_NAMES.flatMap((name) => workerEnv[name]?.trim() ?? []), ...given]);
}

function setUp(agent: AgentName, operator: Operator): Setup | NoAccess {
  try {
    const setup = AGENTS[agent].setUp(operator);
    if (setup.baseUrl === undefined || (/^https?:\/\//i.test(setup.baseUrl) && URL.canParse(setup.baseUrl)))
      return setup;
    return new NoAccess(`The base URL set for ${agent} is not a URL. Write it like http://127.0.0.1:8080.`);
  } catch (error) {
    if (error instanceof NoAccess) return error;
    throw error;
  }
}

function loopbackPorts(baseUrl: string | undefined): number[] {
  if (!baseUrl) return [];
  const { hostname, port, protocol } = new URL(baseUrl);
  if (!['localhost', '127.0.0.1', '[::1]', '0.0.0.0'].includes(hostname)) return [];
  return [Number(port) || (protocol === 'https:' ? 443 : 80)];
}
