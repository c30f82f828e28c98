import { HOUR } from './duration';

export const AGENT_NAMES = ['claude', 'codex', 'gemini', 'opencode'] as const;
export type AgentName = (typeof AGENT_NAMES)[number];

/** Durations stay as the user wrote them; `parseDuration` reads them. */
export interface Stage {
  name: string;
  cmd?: string;
  agent?: AgentName;
  prompt?: string;
  promptFile?: string;
  model?: string;
  needs?: string[];
  if_changed?: string[];
  gate?: boolean;
  when?: 'failed';
  cooldown?: string;
  secrets?: string[];
  env?: Record<string, string>;
  timeout?: string;
  resources?: { cpu?: number | string; memory?: number | string };
}

export interface PublishOptions {
  paths?: string[];
  title?: string;
  draft?: boolean;
}

/** What decides the due instants. Exactly one of `cron` and `at` is set. */
export interface Timing {
  cron?: string;
  /** An ISO instant in UTC. */
  at?: string;
  /** The IANA name in its usual letter case. */
  timezone: string;
}

/** A checked schedule for one repo. It is valid input again, so an edit can start from it. */
export interface Schedule extends Timing {
  name: string;
  enabled: boolean;
  repo?: string;
  grace?: string;
  queueTimeout?: string;
  timeout?: string;
  spread?: string;
  externalId?: string;
  publish?: PublishOptions;
  budget?: { runUsd?: number; monthUsd?: number };
  stages: Stage[];
}

/** The schedule's durations with their defaults filled in, stored so that a later release cannot shift them. */
export interface Limits {
  graceMs: number;
  queueTimeoutMs: number;
  timeoutMs: number;
  /** This automation's stable offset within its `spread`. */
  offsetMs: number;
}

/** Who may change an automation. `source` is the applied file's absolute path, or the repo's name. */
export type Owner = { kind: 'api' } | { kind: 'file' | 'repo'; source: string };

export interface Definition {
  /** `<scope>/<name>` */
  id: string;
  scope: string;
  owner: Owner;
  tenant?: string;
  deduplicationKey?: string;
  schedule: Schedule;
  limits: Limits;
}

/** The operator's rules for recipes. */
export interface Policy {
  /** Replaces both cadence floors. */
  minIntervalMs?: number;
  /** For a repo's recipe only. */
  maxSchedules: number;
  maxTimeoutMs: number;
  /** Names that no stage may mention. */
  protectedTargets: string[];
}

export const DEFAULT_POLICY: Policy = { maxSchedules: 5, maxTimeoutMs: 6 * HOUR, protectedTargets: [] };
