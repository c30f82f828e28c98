import { describeTiming } from './describe';
import { nextFirings } from './firings';
import { canonicalZone, formatLocal } from './zones';

export interface Preview {
  description: string;
  timezone: string;
  firings: { at: string; local: string }[];
}

export function preview(cron: string, options: { timezone?: string; after?: Date; count?: number }): Preview {
  const timezone = canonicalZone(options.timezone ?? 'UTC');
  const firings = nextFirings(cron, { ...options, timezone });
  return {
    description: describeTiming({ cron, timezone }),
    timezone,
    firings: firings.map((at) => ({ at: at.toISOString(), local: formatLocal(at.getTime(), timezone) })),
  };
}
