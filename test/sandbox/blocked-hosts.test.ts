import { followAddresses } from '../../src/worker/blocked-hosts';
import { until } from '../support/wait';

test('a blocked host is followed to its new address, and stays blocked while its name does not resolve', async () => {
  const records: Record<string, string | undefined> = { temporal: '192.0.2.1', local: '127.0.0.1' };
  const warnings: unknown[] = [];
  const resolve = async (host: string) =>
    records[host] ? [{ address: records[host] }] : Promise.reject(new Error('ENOTFOUND'));
  const addresses = followAddresses(
    ['temporal', 'database', 'local'],
    { warn: (message) => void warnings.push(message) },
    resolve,
  );
  expect(await addresses()).toEqual(['192.0.2.1']);

  Object.assign(records, { temporal: undefined, database: '192.0.2.2' });
  await until(async () => (await addresses()).length === 2);
  expect((await addresses()).sort()).toEqual(['192.0.2.1', '192.0.2.2']);
  expect(warnings).toEqual([expect.stringContaining('database')]);
});
