// Installs and builds whatever is missing or stale. `--tests` adds the agent CLIs and a browser.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const run = (program, args, cwd = '.') => execFileSync(program, args, { cwd, stdio: 'inherit' });

function installPackages(folder, flags) {
  const lock = readFileSync(join(folder, 'package-lock.json'), 'utf8');
  const installed = join(folder, 'node_modules', '.installed-lock');
  if (existsSync(installed) && readFileSync(installed, 'utf8') === lock) return;
  console.log(`Installing packages in ${folder} ...`);
  run('npm', ['ci', '--no-audit', '--no-fund', ...flags], folder);
  writeFileSync(installed, lock);
}

function installBrowser() {
  const found = spawnSync('sh', ['-c', 'command -v "$MATINS_TEST_BROWSER" || command -v chromium']);
  if (found.status === 0) return;
  if (process.getuid() !== 0) {
    console.error('The dashboard tests need Chromium. Install it, or set MATINS_TEST_BROWSER to a Chrome binary.');
    process.exit(1);
  }
  run('apt-get', ['update', '-qq']);
  run('apt-get', ['install', '-y', '-qq', 'chromium']);
}

installPackages('.', ['--ignore-scripts']);
run(process.execPath, ['scripts/build.mjs']);
if (process.argv.includes('--tests')) {
  installPackages('test/agent-clis', []);
  installBrowser();
  run(process.execPath, ['--import', 'tsx', 'scripts/install-programs.ts']);
}
