import { mkdirSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { composePrompt } from '../src/agents/prompt';
import { logFile, readSlice } from '../src/host/run-files';
import { priceOf } from '../src/insight/spend';
import type { StageRequest, StageResult } from '../src/protocol/host';
import { formatLocal } from '../src/schedule/zones';
import type { Job } from '../src/supervisor/protocol';
import { prepareAgent } from './agents/launch';
import { passedEnvironment, sandboxWith, workerHome } from './environment';
import { GitError } from './git/git';
import { readFilesAt } from './git/read';
import { secretsOf, type Site } from './site';
import { checkoutFolder, outputsFolder } from './workspace';

type Refused = Extract<StageResult, { kind: 'refused' }>;

const NEEDED_OUTPUT_BYTES = 16 * 1024;
const MAX_PROMPT_FILE_BYTES = 256 * 1024;

const refused = (reason: Refused['reason'], message: string): Refused => ({ kind: 'refused', reason, message });

export const stateFolder = ({ home }: Site, runId: string, stage: string): string => home.work(runId, 'stages', stage);

/** Shell stages share one home. Each agent has its own, since its key may be written there. */
export const stageHome = ({ home }: Site, { runId, stage }: StageRequest): string =>
  home.work(runId, stage.agent ? `home-${stage.name}` : 'home');

/** Several lines stop at the first that fails, as in CI. Otherwise a check that failed would hide behind the last line. */
function shellArgv(cmd: string): string[] {
  return ['/bin/sh', '-c', cmd.trim().includes('\n') ? `set -e; ${cmd}` : cmd];
}

async function promptFor(site: Site, request: StageRequest): Promise<string | Refused> {
  const { stage, checkout, payload, publish } = request;
  let { prompt } = stage;
  try {
    // Read from the commit, so that neither a link nor an earlier stage can point it elsewhere.
    if (stage.promptFile && checkout)
      [prompt] = await readFilesAt(checkout.mirror, checkout.commit, [stage.promptFile], MAX_PROMPT_FILE_BYTES);
  } catch (error) {
    if (error instanceof GitError) return refused('invalid_recipe', `promptFile: ${error.message}`);
    throw error;
  }
  if (!prompt?.trim())
    return refused('invalid_recipe', `promptFile "${stage.promptFile}" is empty or not in the commit. Commit it.`);
  if (prompt.includes('\0'))
    return refused('invalid_recipe', `promptFile "${stage.promptFile}" is not UTF-8 text. Save it as UTF-8.`);

  const needs = await Promise.all(
    request.needs.map(async ({ name, status, exitCode = null }) => {
      const end = await readSlice(logFile(site.home, request.runId, name), -NEEDED_OUTPUT_BYTES, NEEDED_OUTPUT_BYTES);
      return { name, status, exitCode, output: end?.bytes.toString() ?? '' };
    }),
  );
  const localDate = formatLocal(Date.parse(payload.timestamp), payload.timezone);
  return composePrompt({ prompt, payload, localDate, needs, publish });
}

/** Turns a stage into the process that the supervisor starts, or says why it cannot be. */
export async function jobFor(site: Site, request: StageRequest): Promise<Job | Refused> {
  const { home, settings, sandbox } = site;
  const { runId, stage, scope, checkout, payload, capUsd } = request;
  if (request.wasReset) {
    return refused('lost', 'Its workflow was reset in Temporal, and a stage never starts twice. Use `matins rerun`.');
  }
  if (sandbox.state === 'unavailable' && request.needsSandbox) {
    return refused('sandbox_unavailable', `${sandbox.cause} To run without one, set MATINS_SANDBOX=off on the worker.`);
  }
  const { grants, masked } = secretsOf(site, request);
  const wanted = stage.secrets ?? [];
  const missing = wanted.filter((name) => !Object.hasOwn(grants, name));
  if (missing.length > 0) {
    const fix = `\`matins secret set ${missing[0]} --repo ${scope}\``;
    return refused('secret_missing', `${missing.join(', ')} is not granted to "${scope}". Grant it with ${fix}.`);
  }

  const cwd = checkoutFolder(home, runId);
  const outputs = outputsFolder(home, runId);
  const privateHome = stageHome(site, request);
  const cache = home.path('cache', request.repoOwned ? `repo-${scope}` : `own-${scope}`);
  for (const folder of [outputs, privateHome, cache]) mkdirSync(folder, { recursive: true, mode: 0o700 });
  utimesSync(cache, new Date(), new Date());

  const sandboxed = sandbox.state === 'on';
  const place = { checkout: cwd, home: privateHome, sandboxed, capUsd, workerEnv: site.env, grants };
  const agent = stage.agent && (await prepareAgent({ agent: stage.agent, model: stage.model, ...place }));
  if (agent && 'refused' in agent) return refused(agent.refused, agent.message);
  const stdin = agent && (await promptFor(site, request));
  if (typeof stdin === 'object') return stdin;

  const readable = [outputs, ...(checkout ? [join(checkout.mirror, 'objects')] : []), ...(agent?.mounts ?? [])];
  const mounts = [
    ...readable.map((path) => ({ path })),
    ...[cwd, privateHome, cache].map((path) => ({ path, writable: true })),
  ];
  return {
    runId,
    stateFolder: stateFolder(site, runId, stage.name),
    argv: agent?.argv ?? shellArgv(stage.cmd ?? ''),
    cwd,
    env: {
      ...passedEnvironment(site),
      ...(sandboxed
        ? { HOME: privateHome, XDG_CACHE_HOME: cache, npm_config_cache: join(cache, 'npm') }
        : { HOME: workerHome(site) }),
      ...stage.env,
      ...Object.fromEntries(wanted.map((name) => [name, grants[name] ?? ''])),
      ...agent?.env,
      MATINS_PAYLOAD: JSON.stringify(payload),
      MATINS_OUTPUTS: outputs,
    },
    stdin,
    sandbox: await sandboxWith(site, mounts, { hostPorts: agent?.hostPorts ?? [] }),
    secrets: [...new Set([...masked, ...(agent?.secrets ?? [])])],
    logFile: logFile(home, runId, stage.name),
    logLimitBytes: settings.logLimit,
    outputFile: join(outputs, stage.name),
    ticket: request.ticket,
    notBefore: request.notBefore,
    notAfter: request.notAfter,
    timeoutMs: request.timeoutMs,
    deadline: request.deadline,
    agent: stage.agent && { name: stage.agent, capUsd, price: priceOf(stage, settings.prices) },
  };
}
