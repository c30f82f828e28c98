import { type ChildProcess, spawn } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect, type Matins } from '../../src';
import { setUpNamespace } from '../../src/client/namespace';
import { requireFreePort } from '../../src/host/ports';
import { temporalProgram } from '../../src/worker/temporal-program';
import { tempFolder } from '../support/folders';
import { CLI, cleanEnv, NEVER } from '../support/stack';
import { until } from '../support/wait';
import { startGateway } from './gateway';

type Env = Record<string, string>;

const closers: (() => unknown)[] = [];
let address: string;

function keep(child: ChildProcess) {
  closers.unshift(() => child.kill('SIGKILL'));
  return child;
}

async function client(env: Env) {
  const matins = await connect({ env: { ...cleanEnv(), ...env } });
  closers.unshift(() => matins.close());
  return matins;
}

async function gateway(options: { mutual: boolean }) {
  const started = await startGateway(address, options);
  closers.unshift(() => started.close());
  return started;
}

function worker(env: Env) {
  const child = keep(spawn(process.execPath, [CLI, 'worker'], { env: { ...cleanEnv(), ...env } }));
  let output = '';
  for (const stream of [child.stdout!, child.stderr!]) stream.on('data', (data) => (output += data));
  return until(() => (/ready/.test(output) || child.exitCode !== null) && { child, output });
}

async function run(matins: Matins, name: string, stage: { cmd: string; secrets?: string[] }) {
  const { id } = await matins.automations.create({ name, ...NEVER, stages: [{ name: 'only', ...stage }] });
  return matins.runs.wait((await matins.automations.trigger(id)).id);
}

// A server as someone else would start it: none of Matins's namespace, attributes or limits.
beforeAll(async () => {
  const port = await requireFreePort(0, 'the port');
  address = `127.0.0.1:${port}`;
  const args = ['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port)];
  keep(spawn(await temporalProgram(console.log), args, { env: { HOME: tempFolder() }, stdio: 'ignore' }));
  await until(() => client({ TEMPORAL_ADDRESS: address }), 'the server to answer');
});

afterAll(async () => {
  for (const close of closers) await close();
});

test('set-up names each right that it lacks, and is safe to repeat with or without them', async () => {
  const { env, rules } = await gateway({ mutual: false });
  const { context } = await client(env);

  rules.deny = /RegisterNamespace|OperatorService/;
  expect((await setUpNamespace(context)).problems).toEqual([
    {
      code: 'unauthorized',
      message: expect.stringMatching(/right to create the namespace "matins".* create -n matins/),
    },
  ]);

  rules.deny = /OperatorService/;
  const { done, problems } = await setUpNamespace(context);
  expect(done).toEqual(['create the namespace "matins"']);
  expect(problems).toEqual([{ code: 'unauthorized', message: expect.stringMatching(/right to add the search attr/) }]);
  expect(problems[0].message).toContain('--name MatinsDueAt --type Datetime');
  expect(problems[0].message).toMatch(/tcld namespace search-attributes add .*MatinsDueAt=Datetime/);

  rules.deny = undefined;
  const racing = await Promise.all([setUpNamespace(context), setUpNamespace(context)]);
  expect(racing.flatMap((each) => each.problems)).toEqual([]);
  expect(racing.flatMap((each) => each.done)).toContain('add the search attributes');

  // Temporal Cloud serves none of these to anyone.
  rules.deny = /RegisterNamespace|UpdateNamespace|OperatorService/;
  expect(await setUpNamespace(context)).toEqual({ done: [], retentionDays: 90, problems: [] });
});

test('the SDK and a worker connect over mutual TLS, and neither gets in without a certificate', async () => {
  const { env, clientCertificate, calls } = await gateway({ mutual: true });
  const [refusedWorker] = await Promise.all([
    worker(env),
    expect(client(env)).rejects.toThrow(/client certificate.*TEMPORAL_TLS_CLIENT_CERT_PATH/),
  ]);
  expect(refusedWorker.child.exitCode).toBe(1);
  expect(refusedWorker.output).toContain('TEMPORAL_TLS_CLIENT_CERT_PATH');
  expect(calls).toEqual([]);

  const { child } = await worker({ ...env, ...clientCertificate });
  const matins = await client({ ...env, ...clientCertificate });
  const key = clientCertificate.TEMPORAL_TLS_CLIENT_KEY_PATH;
  const record = await run(matins, 'mutual', { cmd: `echo over TLS; test ! -s ${key}` });
  expect(record.status).toBe('succeeded');
  expect(await matins.runs.logs(record.id)).toBe('over TLS\n');
  child.kill();
  await until(() => child.exitCode === 0);
});

test("an API key goes with every call, and an orchestrator's secrets reach the stages that they are granted to", async () => {
  const { env, calls } = await gateway({ mutual: false });
  const keyed = { ...env, TEMPORAL_API_KEY: 'fake-temporal-key' };
  // Kubernetes mounts each secret as a link into a hidden folder.
  const secrets = tempFolder();
  for (const folder of ['local/..data', 'other']) mkdirSync(join(secrets, folder), { recursive: true });
  writeFileSync(join(secrets, 'local/..data/FROM_FILE'), 'value-in-a-file\n');
  symlinkSync('..data/FROM_FILE', join(secrets, 'local/FROM_FILE'));
  writeFileSync(join(secrets, 'other/THEIRS'), 'not-for-local\n');
  const grants = { MATINS_GRANTS: 'local:FROM_ENV=INJECTED', INJECTED: 'value-in-a-variable' };
  await worker({ ...keyed, ...grants, MATINS_SECRETS_DIR: secrets });
  const matins = await client(keyed);

  const cmd = `echo "$FROM_FILE $FROM_ENV [$INJECTED$TEMPORAL_API_KEY]" | tr a-z A-Z; test ! -e ${secrets}/other`;
  const record = await run(matins, 'granted', { cmd, secrets: ['FROM_FILE', 'FROM_ENV'] });
  expect(record.status).toBe('succeeded');
  expect(await matins.runs.logs(record.id)).toBe('VALUE-IN-A-FILE VALUE-IN-A-VARIABLE []\n');
  expect(await run(matins, 'not-granted', { cmd: 'true', secrets: ['THEIRS'] })).toMatchObject({
    reason: 'secret_missing',
  });
  expect(calls.some(({ method }) => method.endsWith('/PollActivityTaskQueue'))).toBe(true);
  expect(new Set(calls.map(({ authorization }) => authorization))).toEqual(new Set(['Bearer fake-temporal-key']));
});
