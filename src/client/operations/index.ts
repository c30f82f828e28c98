import type { z } from 'zod';
import type { Context } from '../context';
import { explain } from '../errors';
import { checkInput, type Operation } from '../operation';
import { readChange, readLogs } from './artifacts';
import * as automations from './automations';
import { listPresets, listTimeZones, previewCron } from './calendar';
import { listHolds, releaseHold, setHold } from './holds';
import { digest, listAlerts, listScores, status, why } from './insight';
import { addRepo, listRepos, notifyPush, removeRepo, syncRepo } from './repos';
import * as runs from './runs';

export const OPERATIONS = {
  'automations.create': automations.createAutomation,
  'automations.list': automations.listAutomationsPage,
  'automations.get': automations.getAutomation,
  'automations.update': automations.updateAutomation,
  'automations.delete': automations.deleteAutomation,
  'automations.pause': automations.pauseAutomations,
  'automations.resume': automations.resumeAutomations,
  'automations.apply': automations.applyFile,
  'automations.trigger': runs.triggerAutomation,
  'automations.triggerMatching': runs.triggerMatching,
  'runs.list': runs.listRuns,
  'runs.get': runs.getRun,
  'runs.wait': runs.waitForRun,
  'runs.cancel': runs.cancelRun,
  'runs.rerun': runs.rerun,
  'runs.rerunByCommit': runs.rerunByCommit,
  'runs.logs': readLogs,
  'runs.diff': readChange,
  'repos.add': addRepo,
  'repos.list': listRepos,
  'repos.sync': syncRepo,
  'repos.notify': notifyPush,
  'repos.remove': removeRepo,
  'holds.list': listHolds,
  'holds.set': setHold,
  'holds.release': releaseHold,
  'scores.list': listScores,
  'alerts.list': listAlerts,
  status,
  why,
  digest,
  'calendar.preview': previewCron,
  'calendar.presets': listPresets,
  'calendar.zones': listTimeZones,
};

export type OperationName = keyof typeof OPERATIONS;
export type InputOf<Name extends OperationName> = z.input<(typeof OPERATIONS)[Name]['input']>;
export type OutputOf<Name extends OperationName> = Awaited<ReturnType<(typeof OPERATIONS)[Name]['handler']>>;

/** Checks the input, runs the operation, and turns whatever goes wrong into a refusal. */
export async function perform<Name extends OperationName>(
  context: Context,
  name: Name,
  input: unknown,
): Promise<OutputOf<Name>> {
  const chosen = OPERATIONS[name] as Operation;
  const checked = checkInput(chosen.input, input);
  try {
    return (await chosen.handler(context, checked)) as OutputOf<Name>;
  } catch (error) {
    throw explain(context, error);
  }
}
