import { explain } from '../../src/client/errors';

const server = { options: { address: 'temporal:7233' }, namespace: 'matins' };
const failure = (code: number, details: string) =>
  new Error('Workflow Update failed', { cause: Object.assign(new Error(details), { code, details, metadata: {} }) });

test.each([
  [9, 'would not do it now: Workflow Task in failed state'],
  [8, 'would not do it now: Workflow Task in failed state'],
  [14, 'does not answer'],
])('gRPC status %d reads "%s"', (code, words) => {
  expect(explain({ server }, failure(code, 'Workflow Task in failed state'))).toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining(words),
  });
});
