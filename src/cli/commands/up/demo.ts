import { relative } from 'node:path';
import type { Matins } from '../../../client/matins';
import { packageFile } from '../../../host/package';
import { findOnPath } from '../../../host/programs';
import { shellQuote } from '../../../text/wording';
import { readRecipeFile } from '../../recipe-file';
import { type Format, print, toJson, warn, withProgress, write } from '../../terminal/output';
import { align, bold, dim, indent, type Lines, quote } from '../../terminal/text';
import { recordLines } from '../../views/record';

const shellWord = (word: string): string => (/^[\w./-]+$/.test(word) ? word : shellQuote(word));

function agentSteps(): Lines {
  // npm puts folders on PATH that the user's own shell does not have.
  const installed = !process.env.npm_execpath && findOnPath('matins');
  const matins = installed
    ? 'matins'
    : `node ${shellWord(relative(process.env.INIT_CWD ?? '.', packageFile('dist', 'cli.js')))}`;
  const steps = [
    ['npm install -g @anthropic-ai/claude-code', 'or Codex, Gemini or opencode'],
    [`${matins} secret set ANTHROPIC_API_KEY --repo '*'`, 'asks for the key'],
    [`${matins} init my.yaml`, 'then uncomment its agent, and name your repo'],
    [`${matins} apply my.yaml`, 'says when it fires and what it can cost'],
    [`${matins} run upgrade-deps --wait`, 'tries it now'],
  ];
  return [
    [bold('To add an agent'), ', in another terminal:'],
    ...indent(align(steps.map(([command = '', purpose]) => [command, dim(`# ${purpose}`)]))),
    !installed && `Wherever a message says \`matins\`, type \`${matins}\`. \`npm link\` puts it on your PATH.`,
    '',
  ];
}

async function runExample(matins: Matins, { json }: Format): Promise<void> {
  const file = packageFile('examples', 'hello.yaml');
  const { changes } = await matins.automations.apply(file, await readRecipeFile(file));
  for (const { id } of changes) {
    const running = matins.automations.trigger(id).then((started) => matins.runs.wait(started.id));
    const record = await withProgress(`Running ${id}`, running);
    if (json) await write(toJson(record));
    else
      print([
        'An example that needs no key has run once:',
        ...recordLines(record),
        ...quote(await matins.runs.logs(record.id)),
        '',
      ]);
  }
}

/** Shows a new user a finished run, and the way on. It starts no agent. */
export async function runDemo(matins: Matins, format: Format): Promise<void> {
  const automations = await matins.automations.list();
  // An example that is refused, as under a hold, is no reason to stop the scheduler.
  if (automations.length === 0) await runExample(matins, format).catch((error: Error) => warn(error.message));
  if (!format.json && !automations.some(({ stages }) => stages.some(({ agent }) => agent))) print(agentSteps());
}
