import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import type { Policy } from '../protocol/definition';
import { MatinsError } from '../protocol/problems';
import { MAX_RECIPE_BYTES } from '../recipe/files';
import type { ReadOptions } from '../recipe/read';
import { readAtMost } from './input';

const CAUSES: Record<string, string> = {
  ENOENT: 'There is no such file. `matins init` writes a starter recipe.',
  EISDIR: 'This is a folder. Name the recipe file in it.',
};

export async function readRecipeFile(file: string): Promise<string> {
  const bytes = await readAtMost(createReadStream(file), MAX_RECIPE_BYTES).catch(
    ({ code, message }: NodeJS.ErrnoException) => {
      throw new MatinsError([
        { code: code === 'ENOENT' ? 'not_found' : 'invalid_input', file, message: CAUSES[code ?? ''] ?? message },
      ]);
    },
  );
  if (bytes.length <= MAX_RECIPE_BYTES) return bytes.toString();
  const message = `A recipe may be ${MAX_RECIPE_BYTES / 1024 / 1024} MB at the most. Split it, or move long prompts to "promptFile".`;
  throw new MatinsError([{ code: 'invalid_recipe', file, message }]);
}

/** How `matins apply` reads a file. */
export const asApplied = (file: string, policy: Policy): ReadOptions => ({
  file,
  owner: { kind: 'file', source: resolve(file) },
  policy,
  now: Date.now(),
});
