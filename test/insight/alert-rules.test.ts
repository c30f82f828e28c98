import { alertsFrom } from '../../src/rules/alerts';

test.each([
  ['claude:134cf0dd', 'It got a 401.', 'The credential claude:134cf0dd does not work. It got a 401.'],
  [undefined, 'claude has no credential.', 'claude has no credential.'],
])('an alert names a credential only if there is one: %s', (credential, message, expected) => {
  const stages = [{ agent: 'claude', status: 'failed', reason: 'agent_auth', credential, message }];
  const record = { id: 'local/a@manual-1', automation: 'local/a', status: 'failed', latenessMs: null, stages };
  expect(alertsFrom(record as never, 1, 60_000).raise).toMatchObject([{ kind: 'credential', message: expected }]);
});
