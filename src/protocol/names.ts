import type { SearchAttributePair, SearchAttributeType } from '@temporalio/common';

export const QUEUES = {
  main: 'matins',
  shellSlots: 'matins-slots',
  agentSlots: 'matins-agent-slots',
  catchUp: 'matins-catch-up',
};

export const hostQueue = (host: string): string => `matins-host-${host}`;

export const CONTROL_ID = 'matins:control';
export const repositoryId = (name: string): string => `repo:${name}`;

/** An instant as records and payloads give it. */
export const iso = (ms: number): string => new Date(ms).toISOString();

export const firingId = (automation: string, dueAt: number): string =>
  `${automation}@${iso(dueAt).replace('.000Z', 'Z')}`;

/** The automation of a run's id. An automation's own id is given back as it is. */
export const automationOf = (id: string): string => id.split('@')[0] ?? id;

export const scopeOf = (automation: string): string => automation.slice(0, automation.indexOf('/'));

// Temporal's own helper would load its library into commands that need no server.
const attribute = <Type extends SearchAttributeType>(name: string, type: Type): { name: string; type: Type } => ({
  name,
  type,
});

export const ATTRIBUTES = {
  automation: attribute('MatinsAutomation', 'KEYWORD'),
  name: attribute('MatinsName', 'KEYWORD'),
  repo: attribute('MatinsRepo', 'KEYWORD'),
  trigger: attribute('MatinsTrigger', 'KEYWORD'),
  status: attribute('MatinsStatus', 'KEYWORD'),
  externalId: attribute('MatinsExternalId', 'KEYWORD'),
  key: attribute('MatinsKey', 'KEYWORD'),
  source: attribute('MatinsSource', 'KEYWORD'),
  dueAt: attribute('MatinsDueAt', 'DATETIME'),
};

/** An attribute's type as Temporal's CLI spells it. */
export const cliType = (type: 'KEYWORD' | 'DATETIME'): string => (type === 'KEYWORD' ? 'Keyword' : 'Datetime');

export type AttributeValues = { [K in keyof typeof ATTRIBUTES]?: K extends 'dueAt' ? number : string };

const LOOKALIKES: Record<string, string> = { '"': '＂', "'": '＇', '\\': '＼' };

/**
 * Text as it is stored in an attribute, and searched for. Temporal's list queries miss a value that has a double quote,
 * a backslash or a single quote at one end, however it is escaped. A keyword holds 255 characters; a path's end says most.
 */
export const keyword = (text: string): string =>
  Array.from(text, (character) => LOOKALIKES[character] ?? character)
    .slice(-255)
    .join('');

/** With `clearing`, a name that is given as undefined is removed. */
export function attributePairs(values: AttributeValues, clearing = false): SearchAttributePair[] {
  return Object.entries(values)
    .filter(([, value]) => clearing || value !== undefined)
    .map(([name, value]) => {
      const key = ATTRIBUTES[name as keyof typeof ATTRIBUTES];
      const stored = typeof value === 'number' ? new Date(value) : value && keyword(value);
      return { key, value: stored ?? null } as SearchAttributePair;
    });
}

/** A workflow refuses with an ApplicationFailure of this type, whose first detail is the list of problems. */
export const REFUSAL = 'MatinsRefusal';

/** The id of a manual run or a rerun. `unique` is random, or a hash of the caller's idempotency key. */
export const requestedRunId = (automation: string, trigger: 'manual' | 'rerun', unique: string): string =>
  `${automation}@${trigger}-${unique.replaceAll('-', '').slice(0, 12)}`;

export const RESOLVE_ALERT = 'resolve';
