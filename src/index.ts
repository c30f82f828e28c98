import type { ConnectOptions } from './client/context';
import type { Matins } from './client/matins';

export type { ConnectOptions, Matins };
export type { AutomationChanges, NewAutomation } from './client/matins';
export type { Automation } from './model/automation';
export type { Alert, Hold, Repo } from './model/fleet';
export type { Digest, Explanation, Health, Scores } from './model/insight';
export type { Payload, RunRecord, StageRecord } from './model/record';
export type { Stage } from './protocol/definition';
export { MatinsError, type Problem, type ProblemCode } from './protocol/problems';
export { nextFirings, previousFiring } from './schedule/firings';
export { PRESETS } from './schedule/presets';

/** Connects to the server of `matins up`, or to TEMPORAL_ADDRESS. Temporal's client is loaded only now. */
export async function connect(options: ConnectOptions = {}): Promise<Matins> {
  const [{ openContext }, { Matins }] = await Promise.all([import('./client/context'), import('./client/matins')]);
  return new Matins(await openContext(options));
}
