import { isDiskFull } from '../src/host/files';
import { SECOND } from '../src/protocol/duration';
import type { StageRequest, StageResult } from '../src/protocol/host';
import { RUN_MESSAGES } from '../src/protocol/run';
import { readStoredJob } from '../src/supervisor/claims';
import type { JobResult } from '../src/supervisor/protocol';
import { credentialOf } from './agents/launch';
import { jobFor, stageHome, stateFolder } from './job';
import { secretsOf, type Site } from './site';
import { keepTranscripts } from './transcripts';

/** Telling the workflow of a start costs the server work, which must not compete with others due at that instant. */
const ON_TIME_NOTICE_MS = 2 * SECOND;
const NOTICE_MS = 200;

const REFUSALS = { sandbox: 'sandbox_unavailable', disk_full: 'stage_failed', spawn: 'stage_failed' } as const;

/** Starts the stage, or attaches to it if it was started before. It never starts twice: the supervisor keeps a claim. */
export async function runStage(
  site: Site,
  request: StageRequest,
  again: boolean,
  signal: AbortSignal,
): Promise<StageResult> {
  const { runId, stage } = request;
  let notice: NodeJS.Timeout | undefined;
  const onStart = (startedAt: number): void => {
    const tell = (): void => {
      const run = site.temporal.workflow.getHandle(runId);
      // The result carries the start too, so a notice that fails is not missed.
      run.signal(RUN_MESSAGES.stageStarted, stage.name, startedAt).catch(() => undefined);
    };
    notice ??= setTimeout(tell, startedAt - request.notBefore < ON_TIME_NOTICE_MS ? ON_TIME_NOTICE_MS : NOTICE_MS);
  };
  try {
    let result = again
      ? await site.supervisor.attach(stateFolder(site, runId, stage.name), { signal, onStart })
      : undefined;
    if (!result) {
      const job = await jobFor(site, request).catch(fullDisk);
      if ('kind' in job) return job;
      result = await site.supervisor.run(job, { signal, onStart });
    }
    return await translate(site, request, result);
  } finally {
    clearTimeout(notice);
  }
}

export async function hasLiveStage(site: Site, runId: string, stages: string[]): Promise<boolean> {
  return stages.some((stage) => readStoredJob(stateFolder(site, runId, stage)).state === 'held');
}

function fullDisk(error: unknown): StageResult {
  if (!isDiskFull(error)) throw error;
  return { kind: 'refused', reason: 'stage_failed', message: "The worker's disk is full, so it could not start." };
}

async function translate(site: Site, request: StageRequest, result: JobResult): Promise<StageResult> {
  const { runId, stage } = request;
  if (result.kind === 'refused') return { kind: 'refused', reason: REFUSALS[result.cause], message: result.message };
  if (result.kind === 'lost')
    return { ...result, message: `Its supervisor on ${site.host} died, and the stage with it.` };
  if (result.kind === 'not_started') return result;

  site.log.debug({ run: runId, stage: stage.name, exitCode: result.exitCode }, 'Stage ended');
  if (!stage.agent) return result;
  const { grants, masked } = secretsOf(site, request);
  await keepTranscripts(stageHome(site, request), site.home.kept(runId, 'agents', stage.name), masked).catch(
    (error: unknown) => site.log.warn({ run: runId, err: error }, "An agent's transcript could not be kept"),
  );
  return { ...result, credential: credentialOf(stage.agent, stage.model, site.env, grants) };
}
