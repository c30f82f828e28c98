import { once } from 'node:events';
import { existsSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { choosePorts } from '../../src/cli/commands/up/ports';
import { runningServer } from '../../src/host/address';
import { Home } from '../../src/host/home';
import { isAlive } from '../../src/host/process';
import { reclaimHome } from '../../src/worker/embedded';
import { tempFolder } from '../support/folders';
import { cleanEnv, runCli } from '../support/stack';
import { until } from '../support/wait';
import { launch, recipeFile, shell } from './helpers';

const env = { ...cleanEnv(), MATINS_HOME: join(tempFolder(), 'C# état? 100%25') };
const home = new Home(env.MATINS_HOME);
const ANY_PORTS = ['--temporal-port', '0', '--ui-port', '0', '--port', '0'];
const launched: ReturnType<typeof launch>[] = [];
const start = (...args: string[]) => launched[launched.push(launch(args, env)) - 1];
const answers = (url: string) =>
  fetch(url, { redirect: 'manual' }).then(
    ({ status }) => status < 400,
    () => false,
  );

afterAll(async () => {
  await Promise.all(launched.map(({ stop }) => stop('SIGKILL')));
  await reclaimHome(home);
});

test('a bad file or a taken port starts nothing', async () => {
  const squatter = createServer();
  await once(squatter.listen(0, '127.0.0.1'), 'listening');
  const port = String(squatter.address().port);
  const refusals = await Promise.all([
    runCli(['up', recipeFile([shell('a', 'true', { cron: 'soon' })]), ...ANY_PORTS], env),
    runCli(['up', ...ANY_PORTS, '--port', port], env),
  ]);
  squatter.close();
  expect(refusals).toMatchObject([
    { code: 1, stderr: expect.stringContaining('invalid_cron') },
    { code: 1, stderr: expect.stringContaining(`Port ${port} is taken`) },
  ]);
  expect(existsSync(join(home.root, 'temporal'))).toBe(false);
});

test('a default port that is taken is named, and gives way', async () => {
  const squatter = createServer();
  // If something else has the port, it is just as taken.
  await once(squatter.listen(8600, '127.0.0.1'), 'listening').catch(() => undefined);
  const stderr = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  const { port } = await choosePorts({ temporalPort: 0, uiPort: 0 });
  const notes = stderr.mock.calls.map(([text]) => text);
  stderr.mockRestore();
  squatter.close();
  expect(port).not.toBe(8600);
  expect(notes).toEqual([expect.stringContaining(`Port 8600 is taken, so the dashboard is on ${port}.`)]);
});

test('Ctrl-C while the server is slow to start leaves no server behind', async () => {
  const bin = tempFolder();
  writeFileSync(join(bin, 'temporal'), '#!/bin/sh\nexec /bin/sleep 100\n', { mode: 0o755 });
  const slow = { ...env, MATINS_HOME: tempFolder(), PATH: `${bin}:${env.PATH}` };
  const up = launch(['up', ...ANY_PORTS], slow);
  const { identity } = await until(() => runningServer(new Home(slow.MATINS_HOME)));
  expect(await up.stop('SIGINT')).toBe(0);
  expect(isAlive(identity)).toBe(false);
});

describe('one home, started three times', () => {
  let up: ReturnType<typeof launch>;

  test('the demo shows a finished run, working links and the way to an agent', async () => {
    up = start('up', '--demo', ...ANY_PORTS);
    await up.says(/To add an agent/);
    expect(up.output().match(/^.*ready.*$/m)![0]).toMatch(/^Matins is ready/);
    expect(up.output()).toMatch(/hello-matins@\S+ +succeeded[^]*The stage before said: Good morning/);
    expect(existsSync(home.path('temporal', 'state.db'))).toBe(true);
    const links = up
      .output()
      .match(/http:\S+/g)!
      .slice(0, 2);
    expect(await Promise.all(links.map(answers))).toEqual([true, true]);
    await up.says(/^\d\d:\d\d:\d\d .*hello-matins@/m);
    expect(await runCli(['up', ...ANY_PORTS], env)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('already_exists'),
    });
  });

  test('worker and serve log JSON, answer /healthz and stop on SIGTERM', async () => {
    for (const service of [start('worker', '--health-port', '0'), start('serve', '--port', '0')]) {
      const { health, url } = JSON.parse((await service.says(/^.*ready.*\n/m))[0]);
      expect(await answers(`${health ?? url}/healthz`)).toBe(true);
      expect(await service.stop()).toBe(0);
      expect(service.output()).not.toMatch(/^[^{\n]|token=/m);
    }
  });

  test('setup is safe to repeat, and mcp writes only its protocol', async () => {
    const call = {
      jsonrpc: '2.0',
      id: 1,
      method: 'tools/call',
      params: { name: 'matins_fleet_status', arguments: {} },
    };
    const [setup, mcp] = await Promise.all([
      runCli(['setup', '--json'], env),
      runCli(['mcp'], env, { input: `${JSON.stringify(call)}\n` }),
    ]);
    expect(JSON.parse(setup.stdout)).toEqual({ namespace: 'matins', done: [], retentionDays: 90 });
    expect(JSON.parse(mcp.stdout)).toMatchObject({ id: 1, result: { content: [{ type: 'text' }] } });
  });

  test('after kill -9 it takes the same port, applies its file, and stops whole on SIGINT', async () => {
    const port = runningServer(home)!.address.split(':')[1];
    await up.stop('SIGKILL');
    up = start('up', recipeFile([shell('second')]), ...ANY_PORTS, '--temporal-port', port);
    await up.says(/ready[^]*created +local\/second/);
    expect(JSON.parse((await runCli(['runs', '--json'], env)).stdout)).toMatchObject([{ status: 'succeeded' }]);
    const { uiUrl } = runningServer(home)!;
    expect(await up.stop('SIGINT')).toBe(0);
    expect(await answers(uiUrl)).toBe(false);
  });

  test('it exits 1 when the server dies', async () => {
    up = start('up', ...ANY_PORTS);
    await up.says(/ready/);
    process.kill(runningServer(home)!.pid, 'SIGKILL');
    expect(await up.exited).toBe(1);
    expect(up.output()).toMatch(/Temporal's server .* stopped/);
  });
});
