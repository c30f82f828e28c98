// Builds dist/: the SDK, the CLI, the supervisor and the workflow bundle. `--types` adds declarations.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire, Module } from 'node:module';
import { resolve } from 'node:path';
import { Script } from 'node:vm';
import { build } from 'esbuild';
import { buildWeb } from './build-web.mjs';

const forNode = { bundle: true, platform: 'node', target: 'node20', packages: 'external', logLevel: 'warning' };

/** The CLI is a small entry and a bundle for each group of commands, so that a command loads only what it uses. */
async function buildPrograms() {
  const groupsApart = {
    name: 'groups-apart',
    setup(builder) {
      builder.onResolve({ filter: /^\.\/(program$|commands\/)/ }, ({ path }) => ({ path, namespace: 'group' }));
      builder.onLoad({ filter: /./, namespace: 'group' }, ({ path }) => ({
        contents: `module.exports = require('./bundle').loadBundle(__dirname + '/${path}.js')`,
        resolveDir: 'src/cli',
      }));
    },
  };
  // esbuild drops unused exports from `* as z` but not from `{ z }`, and most of zod is unused translations.
  const leanZod = {
    name: 'lean-zod',
    setup: (builder) =>
      builder.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
        contents: readFileSync(path, 'utf8').replace("import { z } from 'zod'", "import * as z from 'zod'"),
        loader: 'ts',
      })),
  };
  // Each takes 2 ms to load, and a command that needs no server seldom calls them.
  const builtinsOnDemand = {
    name: 'builtins-on-demand',
    setup(builder) {
      builder.onResolve({ filter: /^node:(crypto|child_process)$/ }, ({ path }) => ({ path, namespace: 'later' }));
      builder.onLoad({ filter: /./, namespace: 'later' }, ({ path }) => ({
        contents: `module.exports = Object.create(new Proxy({}, { get: (_, name) => name === '__esModule' || process.getBuiltinModule('${path}')[name] }))`,
      }));
    },
  };
  const groups = (...names) =>
    Object.fromEntries(names.map((name) => [`commands/${name}`, `./src/cli/commands/${name}`]));
  // Loading is by `require`, which starts sooner than the ES module loader.
  const forCli = { ...forNode, outdir: 'dist', supported: { 'dynamic-import': false } };
  // Finding and reading a library's many files takes longer than most commands' work.
  const inlined = {
    ...forCli,
    packages: 'bundle',
    external: ['matins/package.json'],
    mainFields: ['module', 'main'],
    minifyWhitespace: true,
    minifySyntax: true,
  };
  rmSync('dist/commands', { recursive: true, force: true });
  await Promise.all([
    build({ ...forNode, entryPoints: { index: 'src/index.ts', supervisor: 'src/supervisor/main.ts' }, outdir: 'dist' }),
    build({ ...forCli, entryPoints: groups('up', 'service') }),
    build({ ...inlined, entryPoints: groups('secrets', 'client'), plugins: [leanZod] }),
    build({
      ...inlined,
      entryPoints: { cli: 'src/cli/main.ts', program: 'src/cli/program.ts', ...groups('next', 'recipe') },
      plugins: [groupsApart, leanZod, builtinsOnDemand],
    }),
  ]);
  await saveCompiled('program', ({ createProgram }) => createProgram({}, () => {}).helpInformation());
  await saveCompiled('commands/next', ({ next }) => next({ cron: '0 9 * * 1-5', timezone: 'Europe/Berlin', count: 5 }));
  // The builder's own settings may refuse the file, which warms the code just as well.
  await saveCompiled('commands/recipe', ({ validate }) =>
    validate({ file: 'examples/triage.yaml' }).catch(() => undefined),
  );
  await saveCompiled('commands/client');
}

/** Saves the code that V8 compiles while `use` runs, for src/cli/bundle.ts to start from. */
async function saveCompiled(bundle, use) {
  const file = resolve(`dist/${bundle}.js`);
  const script = new Script(Module.wrap(readFileSync(file, 'utf8')), { filename: file });
  const module = { exports: {} };
  script.runInThisContext()(module.exports, createRequire(file), module);
  await use?.(module.exports);
  writeFileSync(`${file}.cache`, script.createCachedData());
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
