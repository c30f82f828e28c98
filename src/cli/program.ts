import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { version } from '../../package.json';
import { RUN_STATUSES, TRIGGERS } from '../protocol/run';
import type { Format, Reply } from './terminal/output';

export { CommanderError };

// Each of these is built as a bundle of its own, so a command loads only what it uses.
const load = {
  next: () => import('./commands/next'),
  recipe: () => import('./commands/recipe'),
  secrets: () => import('./commands/secrets'),
  client: () => import('./commands/client'),
  up: () => import('./commands/up'),
  service: () => import('./commands/service'),
};

type Bundle = keyof typeof load;
type Handler = (input: object) => Promise<Reply | undefined> | Reply;

const wholeNumber = (least: number, most: number) => (value: string) => {
  if (/^\d+$/.test(value.trim()) && Number(value) >= least && Number(value) <= most) return Number(value);
  throw new InvalidArgumentError(`Use a whole number from ${least} to ${most}.`);
};
const port = wholeNumber(0, 65535);

function usageError(command: Command, error: CommanderError): CommanderError {
  if (error.exitCode === 0) return error;
  const path = [command.parent?.parent, command.parent, command].flatMap((level) => level?.name() ?? []).join(' ');
  const cause = error.code === 'commander.help' ? 'Name a command' : error.message.replace('\n', '. ');
  const quoting = error.code === 'commander.excessArguments' ? ' Put quotes around a cron expression or a glob.' : '';
  return new CommanderError(2, error.code, `${cause.replace(/(?<![.)])$/, '.')}${quoting} See \`${path} --help\`.`);
}

export function createProgram(format: Format, answer: (reply: Reply) => void): Command {
  const reportingUsage = (command: Command): Command =>
    command.exitOverride((error) => {
      throw usageError(command, error);
    });

  const program = reportingUsage(new Command('matins'))
    .description('Runs coding agents and shell stages on a schedule. Start with `matins init` and `matins up`.')
    .option('--json', 'answer in JSON')
    .version(format.json ? JSON.stringify({ version }) : version, '-V, --version', 'print the version')
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: () => undefined });

  /** Adds a command whose handler gets its arguments and options as one object. */
  function add<B extends Bundle>(
    usage: string,
    description: string,
    [bundle, name]: [B, keyof Awaited<ReturnType<(typeof load)[B]>>],
    parent = program,
  ): Command {
    const command = reportingUsage(parent.command(usage)).description(description);
    return command.action(async () => {
      const named = command.registeredArguments.map((argument, index) => [argument.name(), command.args[index]]);
      const handlers = (await load[bundle]()) as Record<typeof name, Handler>;
      const reply = await handlers[name]({ ...command.opts(), ...Object.fromEntries(named), ...format });
      if (reply) answer(reply);
    });
  }
  const group = (name: string, description: string): Command =>
    reportingUsage(program.command(name)).description(description);

  program.commandsGroup('Recipes:');
  add('init [file]', 'write a starter recipe (matins.yaml)', ['recipe', 'init']);
  add('validate <file>', 'check a recipe', ['recipe', 'validate'])
    .option('--repo', "as a repo's own recipe")
    .addOption(new Option('--apply', 'as a file for `matins apply`').conflicts('repo'));
  add('next <cron>', 'say a cron expression in words, with its next firings', ['next', 'next'])
    .option('--timezone <zone>', 'an IANA name (default: UTC)')
    .option('--after <instant>', 'an ISO instant (default: now)')
    .option('--count <n>', 'how many', wholeNumber(1, 10_000), 5);
  add('apply <file>', "create or update a file's automations", ['client', 'apply']);
  const repo = group('repo', "follow repos' own recipes: add, sync, list, remove");
  add('add <url>', "adopt a repo's recipe, now and on every push", ['client', 'addRepo'], repo)
    .option('--name <name>', 'its short name (default: from the URL)')
    .option('--tenant <tenant>', "overrides the recipe's own");
  add('sync <name>', "read a repo's recipe now", ['client', 'syncRepo'], repo);
  add('list', 'list the repos, and why any recipe was rejected', ['client', 'listRepos'], repo);
  add('remove <name>', 'stop following a repo; its records stay', ['client', 'removeRepo'], repo);

  program.commandsGroup('Automations:');
  add('list', 'list the automations', ['client', 'list']).option('--repo <name>', "only this repo's");
  add('show <id>', 'show an automation, or a run', ['client', 'show']);
  add('pause <id>', "stop firing; takes a glob such as '*/deps'", ['client', 'pause']);
  add('resume <id>', 'fire again from the next instant on; takes a glob', ['client', 'resume']);
  add('delete <id>', 'delete an automation; its records stay', ['client', 'remove']);

  program.commandsGroup('Runs:');
  for (const command of [
    add('run <id>', 'run an automation now; takes a glob', ['client', 'run']),
    add('rerun <run>', "run again with a run's commit and payload", ['client', 'rerun']),
  ]) {
    command
      .option('--wait', 'wait for the end; exit 1 unless it succeeded or had no work')
      .option('--no-publish', 'rehearse: run everything and push nothing')
      .option('--key <key>', 'asking again with the same key gives the same run');
  }
  add('cancel <run>', 'stop a run', ['client', 'cancel']);
  add('runs [id]', 'list runs and skips, newest first', ['client', 'runs'])
    .addOption(new Option('--status <status>', 'only with this status').choices(RUN_STATUSES))
    .addOption(new Option('--trigger <trigger>', 'only with this trigger').choices(TRIGGERS))
    .option('--repo <name>', "only this repo's")
    .option('--limit <n>', 'at most this many', wholeNumber(1, 1_000_000), 100);
  add('logs <run>', "print a run's logs", ['client', 'logs'])
    .option('-f, --follow', 'go on until the run ends')
    .option('--stage <name>', "only this stage's");
  add('diff <run>', "print a run's change as a patch", ['client', 'diff']);

  program.commandsGroup('Insight:');
  add('why <id>', 'why a run failed, or an automation is not firing', ['client', 'why']);
  add('digest', 'the last day, with what needs a person first', ['client', 'digest']).option(
    '--hours <n>',
    'how far to look back',
    wholeNumber(1, 720),
    24,
  );
  add('stats [id]', 'lateness, success, duration and cost over 30 days', ['client', 'stats']);
  add('alerts', 'list alerts, the open ones first', ['client', 'alerts']).option('--open', 'only the open ones');
  add('status', 'whether the scheduler is well; exit 1 if not', ['client', 'status']);
  add('doctor', "check a worker's environment, with a fix for each problem", ['service', 'doctor']);

  program.commandsGroup('Brakes and secrets:');
  const targeted = (command: Command): Command =>
    command.option('--repo <name>', 'only this repo').option('--tenant <tenant>', 'only this tenant');
  targeted(add('hold', 'stop everything, a repo or a tenant from running', ['client', 'hold']))
    .option('--reason <text>', 'shown on every firing that it stops')
    .option('--cancel', 'also cancel the runs that are going');
  targeted(add('release', 'lift a hold; nothing is replayed', ['client', 'release']));
  const secret = group('secret', 'grant secrets to stages: set, list, remove');
  const grantee = ['--repo <name>', "a repo's short name, local, or '*' for all your own automations"] as const;
  add('set <name>', 'grant a secret, read from standard input', ['secrets', 'set'], secret).requiredOption(...grantee);
  add('list', 'list the names granted, never the values', ['secrets', 'list'], secret);
  add('remove <name>', 'take a grant back', ['secrets', 'remove'], secret).requiredOption(...grantee);

  program.commandsGroup('Services:');
  add('up [file]', 'start Temporal, a worker and the dashboard, and apply a file', ['up', 'up'])
    .option('--temporal-port <n>', "Temporal's port (default: 7233); 0 picks a free one", port)
    .option('--ui-port <n>', "the Temporal Web UI's port (default: 8233)", port)
    .option('--port <n>', "the dashboard's port (default: 8600)", port)
    .option('--demo', 'with no automations yet, run an example that needs no key');
  add('worker', 'start only a worker', ['service', 'worker'])
    .option('--health-port <n>', 'serve /healthz and /metrics on this port', port)
    .option('--host <address>', 'the address for --health-port', '127.0.0.1');
  add('serve', 'start only the API and the dashboard', ['service', 'serve'])
    .option('--port <n>', 'the port to listen on (default: 8600)', port)
    .option('--host <address>', 'the address to listen on', '127.0.0.1');
  add('setup', "prepare Temporal's namespace; safe to repeat", ['service', 'setup']);
  add('mcp', 'serve MCP on standard input and output', ['service', 'mcp']);
  return program.helpCommand('help [command]', 'explain a command');
}
