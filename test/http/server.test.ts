import { createHmac } from 'node:crypto';
import { readFileSync, statSync } from 'node:fs';
import { get } from 'node:http';
import { startHealthServer } from '../../src/http/health';
import { startHttp } from '../../src/http/server';
import { createRemote } from '../support/git';
import { NEVER, soon, useStack } from '../support/stack';
import { until } from '../support/wait';
import { documentedClient } from './documented';
import { serve, type Serving } from './serving';

const stack = useStack({ env: { MATINS_ALLOWED_HOSTS: 'matins.example', MATINS_POLL_INTERVAL: '1h' } });
let http: Serving;
let api: Awaited<ReturnType<typeof documentedClient>>;

beforeAll(async () => {
  http = await serve(stack);
  api = await documentedClient(http);
});
afterAll(() => http.close());

const stages = (cmd: string) => [{ name: 'main', cmd }];
const recipe = (name: string) => ({
  'matins.json': JSON.stringify({ schedules: [{ name, ...NEVER, stages: stages('echo new > file') }] }),
});

/** `fetch` will not send a Host of the caller's choosing. */
const statusOf = (path: string, headers: Record<string, string>) =>
  new Promise((resolve) => get(http.url + path, { headers }, (response) => resolve(response.resume().statusCode)));

describe('REST', () => {
  test('an automation is created, updated, paged, paused and deleted', async () => {
    const body = { name: 'logs', cron: '0 9 1 1 *', deduplicationKey: 'key', stages: stages('true') };
    const id = 'local/logs';
    expect(await api.call('POST /automations', { body })).toMatchObject({ status: 201, reply: { id } });
    const again = await api.call('POST /automations', { body: { ...body, timezone: 'Asia/Tokyo' } });
    expect(again.reply).toMatchObject({ id, nextRun: expect.stringMatching(/-01-01T00:00:00/) });
    expect((await api.call('PATCH /automations/{id}', { id, body: { grace: '5m' } })).reply.grace).toBe('5m');
    expect((await api.call('PATCH /automations/{id}', { id, query: 'enabled=true' })).reply.enabled).toBe(true);
    const put = await api.call('PUT /automations/{id}', { id, raw: true, body: { timeout: '1m', grace: null } });
    expect(put.reply).toMatchObject({ timezone: 'Asia/Tokyo', limits: { graceMs: 600_000, timeoutMs: 60_000 } });

    await api.call('POST /automations', { body: { name: 'other', ...NEVER, stages: stages('true') } });
    const first = (await api.call('GET /automations', { query: 'limit=1' })).reply;
    const second = (await api.call('GET /automations', { query: `limit=1&cursor=${first.nextCursor}` })).reply;
    expect([first.items[0].id, second.items[0].id, second.nextCursor]).toEqual([id, 'local/other', null]);

    await api.call('POST /automations/{id}/deactivate', { id, raw: true });
    expect((await api.call('GET /automations/{id}', { id, raw: true })).reply).toMatchObject({
      paused: true,
      nextRun: null,
    });
    await api.call('POST /automations/{id}/activate', { id });
    expect((await api.call('GET /automations/{id}', { id })).reply.paused).toBe(false);
    await api.call('DELETE /automations/{id}', { id });
    expect(await api.call('GET /automations/{id}', { id })).toMatchObject({ status: 404, code: 'not_found' });
  });

  test('a run is triggered once for a key, followed, cancelled and rerun', async () => {
    const { id: automation } = await stack.matins.automations.create({
      name: 'slow',
      ...NEVER,
      stages: stages('echo begun; sleep 600'),
    });
    const keyed = { id: automation, headers: { 'Idempotency-Key': 'once' } };
    const { id } = (await api.call('POST /automations/{id}/trigger', keyed)).reply;
    expect((await api.call('POST /automations/{id}/trigger', keyed)).reply.id).toBe(id);
    await until(async () => (await stack.matins.runs.logs(id)).includes('begun'));
    expect(await api.call('POST /automations/{id}/trigger', { id: automation })).toMatchObject({
      status: 409,
      code: 'overlap',
    });
    for (const raw of [true, false]) {
      expect((await api.call('GET /runs/{id}/logs', { id, raw, query: 'tailBytes=100' })).reply.chunks).toEqual([
        { stage: 'main', text: 'begun\n' },
      ]);
      expect((await api.call('GET /runs/{id}', { id, raw })).reply.id).toBe(id);
    }
    expect((await api.call('POST /runs/{id}/cancel', { id })).reply.status).toBe('cancelled');

    await stack.matins.automations.update(automation, { stages: stages('echo broken; exit 3') });
    const rerun = (await api.call('POST /runs/{id}/rerun', { id, raw: true })).reply;
    await stack.matins.runs.wait(rerun.id);
    const listed = await api.call('GET /runs', { query: 'trigger=rerun&status=failed&limit=5' });
    expect(listed.reply.items).toMatchObject([{ id: rerun.id, rerunOf: id }]);
    expect((await api.call('GET /why/{id}', { id: rerun.id })).reply.lastLines).toBe('broken');
    expect((await api.call('GET /scores', { query: `ids=${automation},local/none` })).reply).toMatchObject([
      { failed: 1, cancelled: 1 },
    ]);
    expect((await api.call('GET /digest', { query: 'hours=0.5' })).reply.attention).toMatchObject([
      { subject: rerun.id },
    ]);
    expect(await api.call('POST /runs/rerun', { body: { repo: 'api', commit: 'abc' } })).toMatchObject({
      status: 409,
      code: 'ambiguous',
    });

    for (const _ of [2, 3]) await stack.runNow(automation);
    await until(async () => (await stack.matins.alerts()).length);
    expect((await api.call('GET /alerts', { query: 'open=true' })).reply).toMatchObject([
      { kind: 'failing', automation },
    ]);
  });

  test('a signed push syncs a repo, and an unsigned one is refused even with the token', async () => {
    const remote = createRemote(recipe('first'), { name: 'api' });
    expect((await api.call('POST /repos', { body: { url: remote.url } })).reply.automations).toEqual(['api/first']);
    expect(await api.call('DELETE /automations/{id}', { id: 'api/first' })).toMatchObject({
      status: 409,
      code: 'repo_owned',
    });
    expect((await api.call('GET /runs/{id}/diff', { id: (await stack.runNow('api/first')).id })).reply.patch).toContain(
      '+new',
    );

    const head = remote.commit(recipe('second'));
    const body = '{"ref":"refs/heads/main"}';
    const secret = readFileSync(stack.home.path('webhook-secret'), 'utf8').trim();
    const signed = (text: string) => ({
      authorization: '',
      'X-Hub-Signature-256': `sha256=${createHmac('sha256', secret).update(text).digest('hex')}`,
    });
    const push = async (headers: object) =>
      (await api.call('POST /repos/{name}/push', { id: 'api', body, headers })).status;
    expect([await push({}), await push(signed('another body')), await push(signed(body))]).toEqual([401, 401, 202]);
    await until(async () => (await stack.matins.repos.list())[0].adoptedCommit === head);

    expect((await api.call('POST /repos/{name}/sync', { id: 'api' })).reply.head).toBe(head);
    expect((await api.call('GET /repos')).reply).toMatchObject([{ name: 'api' }]);
    expect((await api.call('DELETE /repos/{name}', { id: 'api' })).status).toBe(200);
  });

  test('a field counts in the query or the body, so lifting one hold never lifts another', async () => {
    await api.call('POST /holds');
    await api.call('POST /holds', { query: 'repo=local' });
    expect((await api.call('DELETE /holds', { body: { repo: 'local' } })).reply.released).toMatchObject([
      { repo: 'local' },
    ]);
    expect((await api.call('GET /holds')).reply).toHaveLength(1);
    expect((await api.call('DELETE /holds')).reply.holds).toEqual([]);
  });

  test('the calendar and the status answer', async () => {
    const query = 'cron=0+9+*+*+1-5&timezone=America/New_York&after=2027-01-01T20:00:00Z&count=1';
    expect((await api.call('GET /preview', { query })).reply.firings).toMatchObject([
      { at: '2027-01-04T14:00:00.000Z' },
    ]);
    expect((await api.call('GET /presets')).reply.map(({ name }) => name)).toContain('weekdays');
    expect((await api.call('GET /zones')).reply).toContain('Europe/Berlin');
    expect((await api.call('GET /status')).reply.healthy).toBe(true);
  });

  test.each([
    ['POST /automations', { body: '{"name":' }, 400, 'invalid_input'],
    ['POST /automations', { body: '[]' }, 400, 'invalid_input'],
    ['POST /automations', { body: { name: 'x', cron: '61 * * * *', stages: stages('true') } }, 422, 'invalid_cron'],
    ['POST /automations', { body: { name: 'other', ...NEVER, stages: stages('false') } }, 409, 'already_exists'],
    ['POST /automations', { body: { name: 'x'.repeat(1024 * 1024) } }, 413, 'invalid_input'],
    ['GET /runs', { query: 'limit=1001' }, 400, 'invalid_input'],
    ['GET /runs', { query: 'limit=ten' }, 400, 'invalid_input'],
    ['GET /runs', { query: 'stauts=failed' }, 400, 'invalid_input'],
    ['GET /runs', { query: 'cursor=nonsense' }, 400, 'invalid_input'],
    ['GET /runs/{id}', { id: "local/it's@100%" }, 404, 'not_found'],
  ])('bad request %#, to %s, is refused with its code', async (route, request, status, code) => {
    expect(await api.call(route, request)).toMatchObject({ status, code });
  });

  test('the tests above called everything that the document describes', () => {
    expect(api.document.openapi).toBe('3.1.0');
    expect(api.uncalled()).toEqual([]);
  });
});

describe('access', () => {
  test('every route but /healthz is 401 without the token, and with a wrong one', async () => {
    const routes = Object.entries(api.document.paths).flatMap(([path, methods]) =>
      Object.keys(methods).map((method) => [method, path]),
    );
    const others = [
      '/',
      '/metrics',
      '/assets/main.js',
      '/api/v1/openapi.json',
      `/api/v1/status?token=${http.token}`,
      '/nowhere',
    ];
    for (const [method, path] of [...routes, ...others.map((other) => ['get', other])]) {
      for (const headers of [{}, { authorization: `Bearer ${http.token}x` }]) {
        const { status } = await fetch(http.url + path, { method: method.toUpperCase(), headers });
        expect([method, path, status]).toEqual([method, path, 401]);
      }
    }
    expect(statSync(stack.home.path('token')).mode & 0o077).toBe(0);
  });

  test('the sign-in link sets a cookie that scripts and other sites cannot use, and that is not the token', async () => {
    const { status, headers } = await fetch(http.signInUrl, { redirect: 'manual' });
    expect([status, headers.get('location')]).toEqual([303, '/']);
    const cookie = headers.get('set-cookie');
    expect(cookie).toMatch(/HttpOnly; SameSite=Strict/);
    expect(cookie).not.toContain(http.token);
    const page = await fetch(http.url, { headers: { cookie: cookie.split(';')[0] } });
    expect(page.status).toBe(200);
    expect(page.headers.get('content-security-policy')).toContain("default-src 'none'; script-src 'self';");
    expect((await fetch(`${http.url}//runs?token=${http.token}`, { redirect: 'manual' })).headers.get('location')).toBe(
      '/runs',
    );
  });

  test.each([
    [{ host: 'localhost:1234' }, 200],
    [{ host: 'matins.example', origin: 'https://matins.example' }, 200],
    [{ origin: 'https://matins.example' }, 200],
    [{ host: 'other.example' }, 403],
    [{ origin: 'https://other.example' }, 403],
    [{ origin: 'http://127.0.0.1:1' }, 403],
    [{ origin: 'null' }, 403],
  ])('with the token, %j gets %i', async (headers, status) => {
    expect(await statusOf('/api/v1/presets', { ...http.bearer, ...headers })).toBe(status);
  });

  test('a taken port is named', async () => {
    const { port } = new URL(http.url);
    await expect(startHttp({ matins: stack.matins, host: '127.0.0.1', port: Number(port) })).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining(`port ${port}`),
    });
  });
});

describe('monitoring', () => {
  test('metrics count each run once, however often they are read', async () => {
    const health = await startHealthServer({ matins: stack.matins, host: '127.0.0.1', port: 0 });
    const scrape = async () => (await fetch(`${health.url}/metrics`, { headers: http.bearer })).text();
    try {
      expect((await fetch(`${health.url}/metrics`)).status).toBe(401);
      const { id } = await stack.matins.automations.create({ name: 'timed', at: soon(4), stages: stages('true') });
      await until(async () => (await scrape()).includes('matins_runs_total{status="succeeded"} 1\n'));
      const { finishedAt } = await stack.runNow(id);
      const lastSuccess = `matins_automation_last_success_timestamp_seconds{automation="${id}"} ${Date.parse(finishedAt) / 1000}`;
      await until(async () => (await scrape()).includes(lastSuccess));
      expect((await scrape()).split('\n')).toEqual(
        expect.arrayContaining([
          'matins_healthy 1',
          'matins_workers 1',
          'matins_alerts_open 1',
          'matins_runs_total{status="succeeded"} 2',
          'matins_run_lateness_seconds_count 1',
          'matins_automation_failure_streak{automation="local/slow"} 3',
          `matins_automation_next_firing_timestamp_seconds{automation="local/other"} ${Date.parse(NEVER.at) / 1000}`,
        ]),
      );
    } finally {
      await health.close();
    }
  });

  test('/healthz answers a probe by any name, shares one read, and fails without a worker', async () => {
    const reads = jest.spyOn(stack.matins, 'status');
    const probes = await Promise.all(
      Array.from({ length: 20 }, () => statusOf('/healthz', { host: '192.0.2.7:8080' })),
    );
    expect(new Set(probes)).toEqual(new Set([200]));
    expect(reads.mock.calls.length).toBeLessThan(3);

    await stack.worker.kill();
    const failing = await until(async () => {
      const response = await fetch(`${http.url}/healthz`);
      return response.status === 503 && response.json();
    });
    expect(failing).toEqual({ healthy: false, status: 'no_worker' });
  });
});
