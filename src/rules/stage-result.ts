import type { StageRecord } from '../model/record';
import type { Stage } from '../protocol/definition';
import { formatDuration } from '../protocol/duration';
import type { StageExit, StageResult } from '../protocol/host';
import { iso } from '../protocol/names';

type Ending = Pick<StageRecord, 'status' | 'reason' | 'message' | 'quiet'>;

function endingOf(stage: Stage, exit: StageExit): Ending {
  const failure = exit.agent?.failure;
  if (exit.stoppedFor === 'cancel') return { status: 'cancelled' };
  if (exit.stoppedFor === 'timeout') {
    const ranFor = formatDuration(exit.finishedAt - exit.startedAt);
    return { status: 'failed', reason: 'timeout', message: `It ran out of time after ${ranFor}.` };
  }
  if (exit.stoppedFor === 'disk_full') {
    return { status: 'failed', reason: 'stage_failed', message: "The worker's disk is full, so it was stopped." };
  }
  if (failure) {
    return {
      status: failure.reason === 'quota' ? 'skipped' : 'failed',
      reason: failure.reason,
      message: failure.message,
    };
  }
  if (exit.exitCode !== 0) {
    return { status: 'failed', reason: 'stage_failed', message: `It exited with code ${exit.exitCode}.` };
  }
  return { status: 'succeeded', ...(stage.gate && !exit.printed && { quiet: true }) };
}

/** What a stage's result adds to its record. */
export function recordResult(
  stage: Stage,
  result: Exclude<StageResult, { kind: 'not_started' }>,
  now: number,
): Partial<StageRecord> {
  if (result.kind === 'refused') {
    return { status: 'failed', reason: result.reason, message: result.message, finishedAt: iso(now) };
  }
  const startedAt = result.startedAt === undefined ? {} : { startedAt: iso(result.startedAt) };
  if (result.kind === 'lost') {
    return { status: 'failed', reason: 'lost', message: result.message, ...startedAt, finishedAt: iso(now) };
  }
  const ending = endingOf(stage, result);
  const { failure: _failure, ...report } = result.agent ?? {};
  return {
    ...ending,
    ...startedAt,
    finishedAt: iso(result.finishedAt),
    exitCode: result.exitCode,
    ...(ending.status === 'failed' && { tail: result.tail }),
    ...report,
    ...(result.credential && { credential: result.credential }),
  };
}
