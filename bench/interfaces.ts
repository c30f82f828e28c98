import { writeFileSync } from 'node:fs';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { chromium } from 'playwright-core';
import { mapPooled } from '../src/client/pool';
import { findOnPath } from '../src/host/programs';
import { createRemote } from '../test/support/git';
import { CLI, NEVER, runCli } from '../test/support/stack';
import { type Rig, rounds, row, spread, startProgram, timed, withRig } from './harness';

const TOKEN = 'a-token-for-the-benchmark';
const stages = [{ name: 'only', cmd: 'true' }];
const month = ((new Date().getUTCMonth() + 6) % 12) + 1;

async function cli(rig: Rig, ...args: string[]) {
  const { code, stdout, stderr } = await runCli(args, rig.env);
  if (code !== 0) throw new Error(`matins ${args.join(' ')}: ${stdout}${stderr}`);
  return stdout;
}

const once = async (name: string, work: () => unknown) =>
  row(name, `${Math.round(await timed(work)).toLocaleString('en')} ms, once`);
const often = async (name: string, work: () => unknown) => row(name, spread(await rounds(work)));

async function applyFile(rig: Rig, count: number, cmd: string) {
  const schedules = Array.from({ length: count }, (_, index) => ({
    name: `job-${index}`,
    cron: `${index % 60} ${index % 24} * ${month} *`,
    timezone: ['UTC', 'Europe/Berlin', 'America/New_York'][index % 3],
    stages: [{ name: 'only', cmd }],
  }));
  writeFileSync(rig.home.path('fleet.json'), JSON.stringify({ schedules }));
  await cli(rig, 'apply', rig.home.path('fleet.json'));
}

/** Every way in, on a fleet of 1,000 automations and 3,000 real runs. */
export const interfaces = () =>
  withRig(
    async (rig) => {
      const { matins } = rig;
      const serve = await startProgram([CLI, 'serve', '--port', '0'], rig.env);
      const url = /http:\/\/127\.0\.0\.1:\d+/.exec(serve.output())![0];
      const rest = async (path: string) => {
        const response = await fetch(`${url}${path}`, { headers: { authorization: `Bearer ${TOKEN}` } });
        if (!response.ok) throw new Error(`${path}: ${response.status}`);
        return response.text();
      };
      const mcp = new Client({ name: 'bench', version: '0' });
      await mcp.connect(new StdioClientTransport({ command: process.execPath, args: [CLI, 'mcp'], env: rig.env }));
      const browser = await chromium.launch({
        executablePath: process.env.MATINS_TEST_BROWSER ?? findOnPath('chromium'),
        args: ['--disable-background-networking'],
      });
      const page = await browser.newPage({ extraHTTPHeaders: { authorization: `Bearer ${TOKEN}` } });
      row('Work', 'Time');

      await applyFile(rig, 100, 'true');
      await rig.awaitQuiet();
      await often('CLI `list`, 100 automations', () => cli(rig, 'list'));
      await once('CLI `apply`, 900 new of 1,000', () => applyFile(rig, 1000, 'true'));
      await rig.awaitQuiet();
      await often('CLI `apply`, 1,000 unchanged', () => applyFile(rig, 1000, 'true'));
      await once('CLI `apply`, 1,000 changed', () => applyFile(rig, 1000, ':'));
      await often('CLI `run --wait`', () => cli(rig, 'run', 'job-0', '--wait'));
      await often('CLI `pause`', () => cli(rig, 'pause', 'job-0'));

      const runEach = (from: number, to: number) =>
        mapPooled(
          Array.from({ length: to - from }, (_, index) => `local/job-${(from + index) % 1000}`),
          async (id) => rig.temporal.workflow.getHandle((await matins.automations.trigger(id)).id).result(),
        );
      await runEach(0, 300);
      await rig.awaitQuiet();
      await often('CLI `stats`, 300 runs', () => cli(rig, 'stats'));
      await once('SDK `trigger`, 2,700 runs to their end', () => runEach(300, 3000));
      await rig.awaitQuiet();
      await often('CLI `stats`, 3,000 runs', () => cli(rig, 'stats'));
      await often('CLI `list`, 1,000 automations', () => cli(rig, 'list'));
      for (const args of [['runs'], ['digest'], ['status'], ['why', 'job-7'], ['show', 'job-7']])
        await often(`CLI \`${args[0]}\``, () => cli(rig, ...args));
      await often('SDK `automations.list`', () => matins.automations.list());
      await once('SDK `scores`', () => matins.scores());
      await often('SDK `scores`, asked again', () => matins.scores());
      await often('REST `/automations`, a page of 100', () => rest('/api/v1/automations'));
      await often('REST `/runs`, a page of 1,000', () => rest('/api/v1/runs?limit=1000'));
      await often('REST `/metrics`', () => rest('/metrics'));
      await often('MCP `matins_fleet_status`', () => mcp.callTool({ name: 'matins_fleet_status', arguments: {} }));
      await often('Dashboard, Schedules page', () =>
        page.goto(url).then(() => page.getByText('job-10', { exact: false }).first().waitFor()),
      );
      await browser.close();

      await matins.automations.create({
        name: 'loud',
        ...NEVER,
        stages: [{ name: 'only', cmd: 'yes "a line of a long log, as tests print" | head -c 100000000' }],
      });
      const loud = await matins.automations.trigger('loud');
      await once('CLI `logs --follow`, 100 MB as it is written', () => cli(rig, 'logs', loud.id, '--follow'));
      await often('CLI `logs`, 100 MB', () => cli(rig, 'logs', loud.id));

      const recipe = (cmd: string) => ({
        'matins.json': JSON.stringify({
          schedules: ['a', 'b'].map((name) => ({ name, ...NEVER, stages: [{ ...stages[0], cmd }] })),
        }),
      });
      const remotes = Array.from({ length: 100 }, (_, index) =>
        createRemote(recipe('true'), { name: `repo-${index}` }),
      );
      await once('SDK `repos.add`, 100 repos', () => mapPooled(remotes, (remote) => matins.repos.add(remote.url)));
      for (const remote of remotes) remote.commit(recipe(':'));
      await once('SDK `repos.sync`, 100 changed repos', () =>
        mapPooled([...remotes.keys()], (index) => matins.repos.sync(`repo-${index}`)),
      );
      await once('CLI `hold`', () => cli(rig, 'hold'));
      await mcp.close();
      await serve.stop();
    },
    { MATINS_TOKEN: TOKEN },
  );
