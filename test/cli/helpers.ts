import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { tempFolder } from '../support/folders';
import { CLI } from '../support/stack';
import { until } from '../support/wait';

export function recipeFile(schedules: object[], folder = tempFolder(), name = 'recipe.yaml') {
  const file = join(folder, name);
  writeFileSync(file, JSON.stringify({ schedules }, null, 2));
  return file;
}

export const shell = (name: string, cmd = 'true', more = {}) => ({
  name,
  cron: '0 9 1 1 *',
  stages: [{ name: 'only', cmd }],
  ...more,
});

/** A command that keeps running. */
export function launch(args: string[], env, program = [process.execPath, CLI]) {
  const child = spawn(program[0], [...program.slice(1), ...args], { env });
  const exited = once(child, 'close').then(([code]) => code as number | null);
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (output += data));
  return {
    child,
    exited,
    output: () => output,
    async says(pattern: RegExp) {
      await until(() => pattern.test(output) || child.exitCode !== null, `${pattern} from ${args.join(' ')}`);
      expect(output).toMatch(pattern);
      return pattern.exec(output)!;
    },
    stop: (signal: NodeJS.Signals = 'SIGTERM') => (child.kill(signal), exited),
  };
}

/** The same, on a real terminal. */
export const launchOnTerminal = (args: string[], env) =>
  launch(
    ['-qec', [process.execPath, CLI, ...args].map((word) => `'${word}'`).join(' '), '/dev/null'],
    { ...env, TERM: 'xterm' },
    ['script'],
  );
