import { chargeOf } from '../../src/rules/budget';

const usage = { inputTokens: 10, cachedInputTokens: 0, outputTokens: 1 };
const agent = (more) => ({ agent: 'codex', startedAt: '2027-01-04T09:00:00Z', costUsd: null, usage: null, ...more });

test.each([
  ['a rejected key', [agent({ reason: 'agent_auth' })], 0],
  ['a usage limit at the first request', [agent({ reason: 'quota' })], 0],
  ['that, after an agent of known cost', [agent({ costUsd: 1.5 }), agent({ reason: 'quota' })], 1.5],
  ['that, after an agent of unknown cost', [agent({ usage }), agent({ reason: 'quota' })], 30],
  ['a usage limit after some work', [agent({ reason: 'quota', usage })], 30],
  ['a timeout with no figures', [agent({ reason: 'timeout' })], 30],
  ['a lost agent', [{ agent: 'codex', reason: 'lost' }], 30],
])('the charge against a reservation of $30 for %s', (_name, stages, usd) => {
  expect(chargeOf({ costUsd: null, reservedUsd: 30, stages })).toBe(usd);
});
