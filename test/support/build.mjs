import { execFileSync } from 'node:child_process';

export default function build({ rootDir }) {
  execFileSync(process.execPath, ['scripts/build.mjs'], { cwd: rootDir, stdio: 'inherit' });
}
