import picomatch from 'picomatch';
import type { Automation } from '../model/automation';
import { type AutomationMemo, isEnabled, isFiring } from '../protocol/automation';
import { iso } from '../protocol/names';
import { refusal } from '../protocol/problems';
import { instantsAfter } from '../schedule/calendar';
import { describeTiming } from '../schedule/describe';
import { nearest } from '../text/spelling';
import { type Context, describe } from './context';
import { awaitListed, type Conditions, listLiving, where } from './visibility';

export function nextStart(memo: AutomationMemo, now: number): number | undefined {
  const { schedule, limits } = memo.definition;
  const [dueAt] = isFiring(memo)
    ? instantsAfter(schedule, Math.max(now - limits.offsetMs, memo.standing.firesAfter), 1)
    : [];
  return dueAt === undefined ? undefined : dueAt + limits.offsetMs;
}

export function presentAutomation(memo: AutomationMemo): Automation {
  const { schedule, id, ...definition } = memo.definition;
  const { paused, retired, lastRun, failureStreak } = memo.standing;
  const next = nextStart(memo, Date.now());
  const facts = { enabled: isEnabled(memo), retired, paused, nextRun: next === undefined ? null : iso(next) };
  return { id, ...schedule, description: describeTiming(schedule), ...facts, lastRun, failureStreak, ...definition };
}

/** Exact, not from the index. A deleted automation whose runs are still ending is returned too. */
export async function readAutomation(context: Context, id: string): Promise<AutomationMemo | undefined> {
  const found = await describe(context, id);
  return found?.type === 'automation' && found.status.name === 'RUNNING'
    ? (found.memo as unknown as AutomationMemo)
    : undefined;
}

export async function listAutomations(context: Context, conditions: Conditions = []): Promise<AutomationMemo[]> {
  const rows = await listLiving<AutomationMemo>(context, 'automation', conditions);
  return rows.map(({ memo }) => memo).filter((memo) => memo.standing && !memo.standing.deleted);
}

/** Finds one automation by its id, or by its name if that is unique. */
export async function findAutomation(context: Context, idOrName: string): Promise<AutomationMemo> {
  let id = idOrName;
  if (!id.includes('/')) {
    const ids = (await listAutomations(context, [where.is('name', id)])).map(({ definition }) => definition.id);
    if (ids.length > 1)
      throw refusal('ambiguous', `"${id}" names ${ids.length} automations: ${ids.join(', ')}. Give the id.`);
    id = ids[0] ?? `local/${id}`;
  }
  const memo = await readAutomation(context, id);
  if (memo && !memo.standing.deleted) return memo;
  const known = (await listAutomations(context)).map(({ definition }) => definition.id);
  throw refusal('not_found', `There is no automation "${idOrName}". ${hintAt(idOrName, known)}`);
}

function hintAt(idOrName: string, ids: string[]): string {
  if (ids.length === 0) return 'There are none yet.';
  const nameOf = (id: string): string => id.slice(id.indexOf('/') + 1);
  // By name first, since a shared scope would make any two short ids look alike.
  const name = nearest(nameOf(idOrName), ids.map(nameOf));
  const named = ids.filter((id) => nameOf(id) === name);
  const meant = nearest(idOrName, named) ?? named[0];
  return meant ? `Did you mean ${meant}?` : 'See `matins list`.';
}

export const isGlob = (pattern: string): boolean => /[*?[{]/.test(pattern);

/** The automations that an id, a unique name or a glob stands for. A glob with no `/` is matched against names. */
export async function matchAutomations(context: Context, pattern: string): Promise<AutomationMemo[]> {
  if (!isGlob(pattern)) return [await findAutomation(context, pattern)];
  const matches = picomatch(pattern.includes('/') ? pattern : `*/${pattern}`);
  const found = (await listAutomations(context)).filter(({ definition }) => matches(definition.id));
  if (found.length === 0) throw refusal('not_found', `No automation matches "${pattern}". See \`matins list\`.`);
  return found;
}

export async function awaitAutomationsListed(context: Context, written: AutomationMemo[]): Promise<void> {
  // The newest writes are the last to show.
  const watched = written.slice(-50);
  if (watched.length === 0) return;
  await awaitListed(async () => {
    const listed = await listAutomations(context, [
      where.oneOf(
        'automation',
        watched.map(({ definition }) => definition.id),
      ),
    ]);
    const revisions = new Map(listed.map(({ definition, standing }) => [definition.id, standing.revision]));
    return watched.every(({ definition: { id }, standing }) =>
      standing.deleted ? !revisions.has(id) : (revisions.get(id) ?? -1) >= standing.revision,
    );
  });
}
