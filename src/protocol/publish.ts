import type { PublishOptions } from './definition';

/** How a run's checkout differs from its commit. */
export interface Change {
  /** The id of the git tree that holds the working folder. */
  tree: string;
  files: number;
  insertions: number;
  deletions: number;
  /** The change adds a granted secret to a file or a file's name. */
  holdsSecret: boolean;
}

export interface PublishedStage {
  name: string;
  kind: 'cmd' | 'agent';
  status: string;
  durationMs: number | null;
}

export interface PublishRequest {
  /** The automation's id. */
  automation: string;
  name: string;
  runId: string;
  url: string;
  baseBranch: string;
  /** The commit that the run checked out. */
  commit: string;
  change: Change;
  options: PublishOptions;
  answer: string | null;
  costUsd: number | null;
  stages: PublishedStage[];
  /** The `cmd` stages that ran on exactly this tree. Empty means that no check followed the last change. */
  checkedBy: string[];
  /** Checks paths and secrets, and pushes nothing. */
  rehearsal: boolean;
}

export type PublishOutcome = 'opened' | 'updated' | 'unchanged' | 'human_edited' | 'rejected' | 'rehearsed';

export interface PublishResult {
  outcome: PublishOutcome;
  /** The pull request that the outcome is about. */
  url: string | null;
  branch: string;
  /** The commit that offers the change on the branch; null when none does. */
  commit: string | null;
  /** That commit's tree, else the run's. After `unchanged` it can be an earlier run's, on an older base. */
  tree: string;
  /** The `cmd` stages that ran on `tree`. */
  checkedBy: string[];
  pullRequest: number | null;
  message: string;
}

export type PullRequestState = 'open' | 'merged' | 'closed';

export interface Proposals {
  /** For the next agent: what is open and what was turned down. */
  notes: string | undefined;
  /** Newest first. */
  pullRequests: { number: number; state: PullRequestState }[];
}
