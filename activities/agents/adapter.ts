import { join } from 'node:path';
import { readIfThere } from '../../src/host/files';

/** Where an agent's credential and endpoint come from. Nothing here is the repo's to choose, except `model`. */
export interface Operator {
  model?: string;
  workerEnv: NodeJS.ProcessEnv;
  /** The secrets granted to this repo. They win over `workerEnv`. */
  grants: Record<string, string>;
}

export interface Place {
  checkout: string;
  /** An empty private folder that becomes HOME. */
  home: string;
  sandboxed: boolean;
  capUsd?: number;
}

export interface Command {
  args: string[];
  env: Record<string, string>;
  /** Contents by absolute path, all within `home`. */
  files?: Record<string, string>;
}

/** One agent with its credential chosen. */
export interface Setup {
  /** What the provider knows this caller by: the key, or the endpoint when it takes none. */
  identity: string;
  secrets: string[];
  baseUrl?: string;
  command(place: Place): Command;
}

/** The operator has something to set before this agent can reach its model. The message says what. */
export class NoAccess extends Error {}

export function missingKey(agent: string, variable: string, more = ''): NoAccess {
  const fix = `Set ${variable} in the worker's environment, or grant it with \`matins secret set ${variable} --repo <repo>\`.`;
  return new NoAccess(`${agent} has no credential. ${fix} ${more}`.trim());
}

export function variable({ grants, workerEnv }: Operator, name: string): string | undefined {
  return grants[name]?.trim() || workerEnv[name]?.trim() || undefined;
}

export function variables(operator: Operator, names: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    names.flatMap((name) => {
      const value = variable(operator, name);
      return value ? [[name, value]] : [];
    }),
  );
}

/** The first of `names` that is granted, else the first that the worker has. */
export function findKey(operator: Operator, names: readonly string[]): { name: string; value: string } | undefined {
  return [operator.grants, operator.workerEnv]
    .flatMap((source) => names.map((name) => ({ name, value: source[name]?.trim() ?? '' })))
    .find(({ value }) => value);
}

export const isOn = (operator: Operator, name: string): boolean =>
  /^(1|true|yes|on)$/i.test(variable(operator, name) ?? '');

/** Files in which a repo tells agents how to work. */
export const GUIDES = ['AGENTS.md', 'CLAUDE.md'];

export const soundsSecret = (name: string): boolean => /key|token|secret|auth|password|cookie/i.test(name);

export function readOperatorFile(file: string): string | undefined {
  try {
    return readIfThere(file);
  } catch (error) {
    throw new NoAccess(`Cannot read ${file}: ${(error as Error).message}`);
  }
}

/** A Google credentials file, copied into the stage's home because the original is out of its sight. */
export function googleCredentials(operator: Operator): Setup | undefined {
  const path = variable(operator, 'GOOGLE_APPLICATION_CREDENTIALS');
  if (!path) return undefined;
  const content = readOperatorFile(path);
  if (!content) throw new NoAccess(`GOOGLE_APPLICATION_CREDENTIALS names ${path}, which is missing or empty.`);
  // The key is masked line by line, since it may be printed either escaped or unescaped.
  const values = [...content.matchAll(/"(?:private_key|client_secret|refresh_token)"\s*:\s*"([^"]+)"/g)];
  return {
    identity: content,
    secrets: values.flatMap(([, value = '']) => value.split('\\n')).filter((part) => /^[^-].{15}/.test(part)),
    command({ home }) {
      const copy = join(home, '.google-credentials.json');
      return { args: [], env: { GOOGLE_APPLICATION_CREDENTIALS: copy }, files: { [copy]: content } };
    },
  };
}
