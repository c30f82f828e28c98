import { execFileSync } from 'node:child_process';
import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildSync } from 'esbuild';

export default function setUp({ rootDir }) {
  const temporary = mkdtempSync(join(tmpdir(), 'matins-tests-'));
  // Some tests drop to an ordinary user.
  chmodSync(temporary, 0o1777);
  process.env.TMPDIR = temporary;
  process.on('exit', () => rmSync(temporary, { recursive: true, force: true, maxRetries: 5 }));

  execFileSync(process.execPath, ['scripts/build.mjs'], { cwd: rootDir, stdio: 'inherit' });
  buildSync({
    absWorkingDir: rootDir,
    entryPoints: ['test/support/worker-main.ts'],
    outfile: 'test/.build/worker.js',
    bundle: true,
    platform: 'node',
    packages: 'external',
    logLevel: 'warning',
  });
}
