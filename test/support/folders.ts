import { mkdtempSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Under the test run's own TMPDIR, which is removed when the run ends. */
export function tempFolder() {
  return realpathSync(mkdtempSync(join(tmpdir(), 'matins-')));
}
