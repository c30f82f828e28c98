import { connect } from '../../src';
import { useStack } from '../support/stack';

const stack = useStack({ worker: false });

test('closing the SDK while a call waits for its retry refuses that call, and throws nowhere else', async () => {
  const matins = await connect({ env: stack.env });
  await stack.server.stop();
  const listing = matins.automations.list();
  await matins.close();
  await expect(listing).rejects.toMatchObject({ code: 'unavailable' });
});
