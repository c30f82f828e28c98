// Builds dist/: the SDK, the CLI, the supervisor and the workflow bundle. `--types` adds declarations.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';
import { buildWeb } from './build-web.mjs';

const forNode = { bundle: true, platform: 'node', target: 'node20', packages: 'external', logLevel: 'warning' };

async function buildPrograms() {
  await build({
    ...forNode,
    entryPoints: { index: 'src/index.ts', cli: 'src/cli/main.ts', supervisor: 'src/supervisor/main.ts' },
    outdir: 'dist',
  });
}

/** Temporal's bundler takes seconds, so it runs only when workflow code or the lock file has changed. */
async function buildWorkflows() {
  const entryPoints = ['workflows/index.ts', 'workflows/payloads.ts'];
  const { outputFiles } = await build({ ...forNode, entryPoints, outdir: 'dist', write: false });
  const digest = createHash('sha256').update(readFileSync('package-lock.json'));
  for (const file of outputFiles) digest.update(file.contents);
  const stamp = digest.digest('hex');
  if (existsSync('dist/workflows.stamp') && readFileSync('dist/workflows.stamp', 'utf8') === stamp) return;

  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const { code } = await bundleWorkflowCode({
    workflowsPath: resolve(entryPoints[0]),
    payloadConverterPath: resolve(entryPoints[1]),
    logger: new DefaultLogger('WARN'),
  });
  writeFileSync('dist/workflows.js', code);
  writeFileSync('dist/workflows.stamp', stamp);
}

await buildPrograms();
await buildWeb();
await buildWorkflows();
if (process.argv.includes('--types')) {
  execFileSync('node_modules/.bin/tsc', ['--declaration', '--emitDeclarationOnly', '--outDir', 'dist/types'], {
    stdio: 'inherit',
  });
}
