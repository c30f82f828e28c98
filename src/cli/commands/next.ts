import { DateTime } from 'luxon';
import { refusal } from '../../protocol/problems';
import { preview } from '../../schedule/preview';
import { canonicalZone } from '../../schedule/zones';
import type { Reply } from '../terminal/output';
import { bold, table } from '../terminal/text';

/** A time with no offset is on the schedule's own clock, never this machine's. */
function readInstant(text: string, zone: string): Date {
  const time = DateTime.fromISO(text.trim().replace(' ', 'T'), { zone });
  if (time.isValid && /^\s*\d{4}-\d\d-\d\d/.test(text)) return time.toJSDate();
  throw refusal('invalid_input', `"${text}" is no ISO instant. Write it like 2027-01-04T09:00:00Z.`, 'after');
}

export function next(input: { cron: string; timezone?: string; after?: string; count: number }): Reply {
  const { cron, count } = input;
  const after =
    input.after === undefined ? undefined : readInstant(input.after, canonicalZone(input.timezone ?? 'UTC'));
  const { description, timezone, firings } = preview(cron, { timezone: input.timezone, after, count });
  return {
    data: firings.map(({ at }) => at),
    lines: [
      bold(`${description} (${timezone})`),
      ...table(firings, { local: ({ local }) => local, utc: ({ at }) => at.replace('.000', '') }),
    ],
  };
}
