import type { AgentName } from '../protocol/definition';
import type { Price } from './types';

/** Undefined when `budget.runUsd` stops this agent at the cap; otherwise why it does not, and the fix. */
export function capEnforcement(agent: AgentName, price: Price | undefined): string | undefined {
  if (price || agent === 'claude' || agent === 'opencode') return undefined;
  return `${agent} reports tokens but no cost, so budget.runUsd cannot stop it until settings.yaml has \`prices: { ${agent}: { input, cachedInput, output } }\`, in US dollars for a million tokens.`;
}
