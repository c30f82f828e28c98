import { readCalendar } from '../../src/schedule/calendar';

const MINUTE = 60_000;

/** The real calendar with a minute squeezed into `minuteMs`, so that a cron of every 3 minutes fires every 3 seconds. */
export function squeezedCalendar(minuteMs: number) {
  // Real time is measured from here, which keeps the stretched dates within what the calendar handles.
  const origin = Math.floor(Date.now() / (30 * 86_400_000) - 1) * 30 * 86_400_000;
  const stretch = (ms: number) => origin + Math.floor(((ms - origin) * MINUTE) / minuteMs);
  const squeeze = (ms: number) => origin + ((ms - origin) * minuteMs) / MINUTE;
  return async (request: Parameters<typeof readCalendar>[0]) => {
    const { timing, after, until, marks } = request;
    if (timing.at) return readCalendar(request);
    const { elapsed, upcoming } = readCalendar({
      timing,
      after: stretch(after),
      until: stretch(until),
      marks: marks.map(stretch),
    });
    return {
      elapsed: elapsed.map(({ dueAt, through, count }) => ({
        dueAt: squeeze(dueAt),
        through: squeeze(through),
        count,
      })),
      upcoming: upcoming.map(squeeze),
    };
  };
}

/** Hands out one elapsed instant at each reading, `firings` in all, so that a long life passes quickly. */
export function backlogCalendar(firings: number) {
  let given = 0;
  let first: number | undefined;
  return async ({ after }: Parameters<typeof readCalendar>[0]) => {
    const dueAt = (first ??= after) + ++given * 1000;
    return {
      elapsed: given > firings ? [] : [{ dueAt, through: dueAt, count: 1 }],
      upcoming: given < firings ? [dueAt + 1000] : [],
    };
  };
}
