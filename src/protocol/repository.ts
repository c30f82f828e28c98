import type { Repo } from '../model/fleet';

export interface RepoSource {
  name: string;
  url: string;
  tenant?: string;
}

export const REPOSITORY_MESSAGES = {
  /** A signal, or an update that answers once the sync is over. */
  sync: 'sync',
  change: 'change',
  remove: 'remove',
} as const;

export function newRepo(source: RepoSource): Repo {
  return { ...source, branch: null, head: null, adoptedCommit: null, adoptedAt: null, automations: [], errors: [] };
}
