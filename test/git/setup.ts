import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '../support/folders';

afterEach(() => jest.restoreAllMocks());

/** Changes the worker's environment until the test ends. */
export function setEnv(values: Record<string, string | undefined>) {
  jest.replaceProperty(process, 'env', { ...process.env, ...values });
}

/** Gives the worker's user this global git config and no other. */
export function useGitConfig(text: string) {
  const file = join(tempFolder(), 'gitconfig');
  writeFileSync(file, `${text}\n`);
  setEnv({ GIT_CONFIG_GLOBAL: file, GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_COUNT: undefined, GIT_ASKPASS: undefined });
}

export function script(file: string, body: string) {
  writeFileSync(file, `#!/bin/sh\n${body}\n`, { mode: 0o755 });
  return file;
}
