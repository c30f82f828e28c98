import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import fc from 'fast-check';
import { Home } from '../../src/host/home';
import { logFile, readLog } from '../../src/host/run-files';
import { readSettings } from '../../src/host/settings';
import { formatDuration, parseDuration } from '../../src/protocol/duration';
import { tempFolder } from '../support/folders';

function settingsOf(file: string, env = {}) {
  const home = new Home(tempFolder());
  writeFileSync(home.path('settings.yaml'), file);
  return readSettings(home, env);
}

test('a variable overrides the file, however that was saved', () => {
  const file =
    '\uFEFF# mine\r\nslots: 4\r\nagentSlots: 3\r\nsandbox: off\r\nsandboxPorts: 8080\r\nlogLimit: 2 MB\r\npingUrl:\r\n';
  const env = {
    MATINS_SLOTS: ' 9 ',
    MATINS_AGENT_SLOTS: '',
    MATINS_PROTECTED_TARGETS: 'a, b',
    MATINS_PRICES: '{"codex":{"input":1,"output":2}}',
  };
  expect(settingsOf(file, env)).toMatchObject({
    slots: 9,
    agentSlots: 3,
    sandbox: false,
    sandboxPorts: [8080],
    logLimit: 2 * 1024 * 1024,
    protectedTargets: ['a', 'b'],
    prices: { codex: { input: 1, output: 2 } },
  });
  expect(settingsOf('').sandbox).toBe(true);
});

test.each([
  ['agentSlot: 3', {}, /Did you mean "agentSlots"/],
  ['- slots', {}, /name: value/],
  ['', { MATINS_MIN_INTERVAL: '30s' }, /1m or more/],
  ['', { MATINS_SANDBOX: 'maybe' }, /on or off/],
  ['', { MATINS_DAILY_BUDGET_USD: '$20' }, /US dollars/],
  ['', { MATINS_PRICES: '{oops' }, /./],
])('a wrong setting is refused with the fix: %s %j', (file, env, message) => {
  expect(() => settingsOf(file, env)).toThrow(
    expect.objectContaining({ code: 'invalid_settings', message: expect.stringMatching(message) }),
  );
});

test('a duration that is written out reads back to within its second unit', () => {
  const readsBack = (ms: number) => Math.abs(parseDuration(formatDuration(ms)) - ms) <= Math.max(ms / 24, 500);
  fc.assert(fc.property(fc.nat(), readsBack), { seed: 1 });
});

test('a log read in pieces of any size is the log, with no character cut in two', async () => {
  const home = new Home(tempFolder());
  const file = logFile(home, 'a/b@c', 'only');
  mkdirSync(dirname(file), { recursive: true });
  const readsWhole = async (log: string, maxBytes: number) => {
    writeFileSync(file, log);
    let [text, offset] = ['', 0];
    for (;;) {
      const [chunk] = (await readLog(home, { runId: 'a/b@c', stages: ['only'], offsets: [['only', offset]], maxBytes }))
        .chunks;
      if (!chunk) return text === log;
      [text, offset] = [text + chunk.text, chunk.offset];
    }
  };
  await fc.assert(fc.asyncProperty(fc.string({ unit: 'binary' }), fc.integer({ min: 4, max: 9 }), readsWhole), {
    seed: 1,
  });
});

test.each(['pingUrl', 'alertWebhook'])('a %s with a login is refused, and the password is not repeated', (name) => {
  expect(() => settingsOf(`${name}: https://me:hunter2@example.com/`)).toThrow(
    /^Use a URL with no user name or password before its host\.$/,
  );
  expect(settingsOf(`${name}: https://example.com/?to=me@example.com`)[name]).toContain('@');
});
