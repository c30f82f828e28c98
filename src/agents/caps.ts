import type { AgentName } from '../protocol/definition';
import type { Price } from './types';

/** Undefined when `budget.runUsd` stops this agent at the cap; otherwise why it does not, and the fix. */
export function capEnforcement(agent: AgentName, price: Price | undefined): string | undefined {
  if (agent === 'claude' || agent === 'opencode') return undefined;
  return price
    ? `${agent} reports its usage only when it ends, so budget.runUsd fails a run that went over but cannot stop it; bound it with a timeout.`
    : `${agent} reports no cost, so budget.runUsd is not enforced; set prices.${agent} in settings.yaml.`;
}
