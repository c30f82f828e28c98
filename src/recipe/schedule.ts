import { DateTime } from 'luxon';
import { z } from 'zod';
import type { Schedule } from '../protocol/definition';
import { fromWall } from '../schedule/clock';
import { parseCron } from '../schedule/cron';
import { canonicalZone } from '../schedule/zones';
import { quote } from '../text/wording';
import { readDuration, readFields, TIMEOUT, toList, WAIT, withoutUndefined } from './fields';
import type { Findings } from './findings';
import { entrySchema } from './schema';
import { needsCheckout, readStages, type StageDraft } from './stages';

/** A schedule's sound fields, before it is given a repo and judged by the operator's rules. */
export interface Draft extends Partial<Omit<Schedule, 'repo' | 'stages'>> {
  repo?: string | string[];
  stages: StageDraft[];
}

// These have readers of their own, with better messages than a type's.
const unchecked = z.unknown().optional();
const scheduleFields = entrySchema.extend({
  cron: unchecked,
  timezone: unchecked,
  grace: unchecked,
  queueTimeout: unchecked,
  timeout: unchecked,
  spread: unchecked,
  stages: z.array(z.unknown()).min(1),
});

function readCron(value: unknown, findings: Findings): string | undefined {
  if (value === undefined || !findings.attempt(() => parseCron(value as string))) return undefined;
  return (value as string).trim().replace(/\s+/g, ' ');
}

function readAt(text: string | undefined, zone: string, findings: Findings): string | undefined {
  if (text === undefined) return undefined;
  const pattern =
    /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?) ?(Z|UTC|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)?$/;
  const [, date, time, offset] = pattern.exec(text.trim().toUpperCase()) ?? [];
  const parsed = DateTime.fromISO(`${date}T${time}${offset?.replace('UTC', 'Z') ?? ''}`, { zone: 'utc' });
  if (!parsed.isValid || parsed.year < 1970 || parsed.year > 8999) {
    return findings.add(`${quote(text)} is not an ISO date and time. Write one such as 2027-01-04T09:00.`);
  }
  return new Date(offset ? parsed.toMillis() : fromWall(parsed.toMillis(), zone)).toISOString();
}

/** A run sets all of `runUsd` aside before it starts. */
function checkBudget({ runUsd = 0, monthUsd = Infinity }: Schedule['budget'] = {}, findings: Findings): void {
  if (runUsd <= monthUsd) return;
  const message = `A month's ${monthUsd} cannot pay for one run's ${runUsd}, so no agent would ever start. Raise "monthUsd" or lower "runUsd".`;
  findings.at('monthUsd').add(message);
}

/** Everything that can be judged from the schedule alone. `inRepo` says that a repo's own recipe holds it. */
export function readSchedule(input: unknown, inRepo: boolean, findings: Findings): Draft | undefined {
  const fields = readFields(scheduleFields, input, 'A schedule', findings);
  if (!fields) return undefined;
  const { sound, has } = fields;
  if (has('cron') && has('at')) findings.at('at').add('A schedule has "cron" or "at", not both. Remove one.');
  if (!has('cron') && !has('at')) findings.add('This schedule never fires. Give it a "cron", or an "at" to fire once.');
  if (inRepo && sound.repo !== undefined) {
    findings.at('repo').add('A repo\'s own recipe always runs in that repo. Remove "repo".');
  }
  const hasRepo = inRepo || has('repo');
  if (sound.publish && !hasRepo) findings.at('publish').add(needsCheckout('publish'));
  checkBudget(sound.budget, findings.at('budget'));

  const { timezone: zoneName = 'UTC', publish } = sound;
  const timezone = findings.at('timezone').attempt(() => canonicalZone(zoneName as string));
  return withoutUndefined({
    name: sound.name,
    cron: readCron(sound.cron, findings.at('cron')),
    at: readAt(sound.at, timezone ?? 'UTC', findings.at('at')),
    timezone,
    enabled: sound.enabled ?? true,
    repo: sound.repo,
    grace: readDuration(sound.grace, WAIT, findings.at('grace')),
    queueTimeout: readDuration(sound.queueTimeout, WAIT, findings.at('queueTimeout')),
    timeout: readDuration(sound.timeout, TIMEOUT, findings.at('timeout')),
    spread: readDuration(sound.spread, { ...WAIT, min: 0 }, findings.at('spread')),
    externalId: sound.externalId,
    publish: publish && withoutUndefined({ ...publish, paths: toList(publish.paths) }),
    budget: sound.budget,
    stages: readStages(sound.stages ?? [], hasRepo, findings.at('stages')),
  });
}
