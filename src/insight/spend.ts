import type { Price } from '../agents/types';
import { capEnforcement } from '../agents/caps';
import type { Definition, Stage } from '../protocol/definition';
import { roundUsd } from '../rules/budget';
import { firingsInWorstMonth } from '../schedule/calendar';

export const priceOf = ({ agent, model }: Stage, prices: Record<string, Price>): Price | undefined =>
  new Map(Object.entries(prices)).get(model && Object.hasOwn(prices, model) ? model : String(agent));

/** The most that an automation's firings can cost in a month. Null when nothing bounds it. */
export function worstCaseMonthUsd({ schedule }: Definition, now: number): number | null {
  if (!schedule.enabled || !schedule.stages.some((stage) => stage.agent)) return 0;
  const { runUsd, monthUsd = Infinity } = schedule.budget ?? {};
  const worst = Math.min(monthUsd, runUsd === undefined ? Infinity : runUsd * firingsInWorstMonth(schedule, now));
  return Number.isFinite(worst) ? roundUsd(worst) : null;
}

/** Names each agent stage that its budget cannot stop in time. */
export function budgetWarnings(definitions: Definition[], prices: Record<string, Price>): string[] {
  return definitions.flatMap(({ id, schedule }) =>
    schedule.stages.flatMap((stage) => {
      const gap = schedule.budget && stage.agent && capEnforcement(stage.agent, priceOf(stage, prices));
      return gap ? [`${id}, stage "${stage.name}": ${gap}`] : [];
    }),
  );
}
