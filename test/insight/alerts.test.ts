import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { slackMessage } from '../../src/insight/alert-text';
import { NEVER, useStack } from '../support/stack';
import { until } from '../support/wait';

const received: { path?: string; key: unknown; body: { event?: string } }[] = [];
const deliveries = () => received.filter(({ path }) => path === '/alerts');
const receiver = createServer((request, response) => {
  void text(request).then((body) => {
    received.push({ path: request.url, key: request.headers['idempotency-key'], body: JSON.parse(body || '{}') });
    response.writeHead(request.url === '/alerts' && deliveries().length === 1 ? 500 : 200).end();
  });
});
const stack = useStack(async () => {
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`;
  return { env: { MATINS_ALERT_WEBHOOK: `${url}/alerts`, MATINS_PING_URL: `${url}/ping` } };
});
afterAll(() => receiver.close().closeAllConnections());

test('three reds raise one alert, across a restart and continue-as-new; only a green resolves it', async () => {
  const { matins, witness } = stack;
  const stages = [
    { name: 'gate', gate: true, cmd: `${witness.hold('streak')}; case $? in 0) echo work;; 1) exit 1;; esac` },
  ];
  const { id } = await matins.automations.create({ name: 'streak', ...NEVER, stages });
  const play = async (...outcomes: ('red' | 'green' | 'skip' | 'cancel')[]) => {
    for (const outcome of outcomes) {
      const nth = witness.seen('streak').length + 1;
      const run = await matins.automations.trigger(id);
      const stage = await witness.nth('streak', nth);
      if (outcome === 'cancel') await matins.runs.cancel(run.id);
      else stage.release({ green: 0, red: 1, skip: 2 }[outcome]);
      await matins.runs.wait(run.id);
      await until(async () => (await matins.automations.get(id)).lastRun?.id === run.id);
    }
    return (await matins.automations.get(id)).failureStreak;
  };

  expect(await play('red', 'red', 'green', 'red', 'skip', 'red', 'cancel')).toBe(2);
  expect(await matins.alerts()).toEqual([]);
  expect(await play('red')).toBe(3);
  await until(() => deliveries().length === 2);
  await stack.worker.kill();
  await stack.startWorker();
  await stack.temporal.workflow.getHandle(id).signal('renew');
  expect(await play('red', 'skip', 'red')).toBe(5);
  expect(await matins.alerts()).toMatchObject([
    { kind: 'failing', severity: 'critical', automation: id, resolvedAt: null },
  ]);
  expect((await matins.digest()).attention).toMatchObject([{ kind: 'alert', subject: id, critical: true }]);
  expect(await matins.alerts({ automation: 'streak' })).toHaveLength(1);

  expect(await play('green')).toBe(0);
  await until(async () => (await matins.alerts())[0].resolvedAt && deliveries().at(-1)!.body.event === 'resolved');
  expect(await matins.alerts()).toHaveLength(1);
  const keysOf = (event: string) =>
    new Set(
      deliveries()
        .filter(({ body }) => body.event === event)
        .map(({ key }) => key),
    );
  expect([keysOf('raised').size, keysOf('resolved').size, new Set(deliveries().map(({ key }) => key)).size]).toEqual([
    1, 1, 2,
  ]);
  expect(await matins.scores({ automation: id })).toMatchObject([
    { succeeded: 2, failed: 7, cancelled: 1, skips: { no_work: 2 }, latenessMs: null },
  ]);
});

test('a healthy worker pings the outside monitor', async () => {
  expect(await until(() => received.find(({ path }) => path === '/ping'))).toBeDefined();
});

test('text stays text in Slack', () => {
  const alert = { id: 'a', kind: 'failing', severity: 'critical', raisedAt: '', resolvedAt: null } as const;
  const message = slackMessage({ ...alert, message: '<!channel> <https://example.test|click> & more' });
  expect(JSON.stringify(message)).not.toMatch(/[<>]/);
  expect(message).toMatchObject({
    text: 'Critical: &lt;!channel&gt; &lt;https://example.test|click&gt; &amp; more',
    mrkdwn: false,
  });
});
