import { WorkflowNotFoundError } from '@temporalio/client';
import { update } from '../src/client/context';
import { peekRun } from '../src/client/records';
import { SECOND } from '../src/protocol/duration';
import { type RecallAnswer, type RecallRequest, RUN_MESSAGES } from '../src/protocol/run';
import type { Site } from './site';

export async function inspectRun(site: Site, id: string): Promise<RecallAnswer> {
  const found = await peekRun(site, id);
  return found?.state === 'open' ? { state: 'going' } : { state: 'ended', record: found?.record ?? null };
}

/** A workflow cannot send an update itself, and a signal would bring no answer. */
export async function recallRun(site: Site, id: string, request: RecallRequest): Promise<RecallAnswer> {
  try {
    return await update(site, id, RUN_MESSAGES.recall, request, 40 * SECOND, request.id);
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return inspectRun(site, id);
    throw error;
  }
}
