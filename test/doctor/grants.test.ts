import { mkdirSync, symlinkSync } from 'node:fs';
import { checkPublishing } from '../../src/doctor/grants';
import { Home } from '../../src/host/home';
import { setSecret } from '../../src/host/secrets';
import { readSettings } from '../../src/host/settings';
import type { Automation } from '../../src/model/automation';
import { tempFolder } from '../support/folders';
import { cleanEnv, runCli } from '../support/stack';

function siteWith(env: Record<string, string> = {}) {
  const home = new Home(tempFolder());
  return { home, env, settings: readSettings(home, env) };
}

const publisher = (scope: string, more: object = {}) =>
  ({
    id: `${scope}/deps`,
    scope,
    owner: { kind: 'api' },
    repo: `git@github.com:acme/${scope}.git`,
    publish: {},
    ...more,
  }) as Automation;

test('only a pull request on GitHub needs a token', () => {
  const others = [publisher('quiet', { publish: undefined }), publisher('plain', { repo: '/srv/git/plain.git' })];
  expect(checkPublishing(siteWith(), others)).toEqual([]);
});

test("each publisher needs the worker's token or a grant of its own, and '*' does not reach a repo's recipe", () => {
  const publishers = [publisher('api'), publisher('site', { owner: { kind: 'repo', source: 'site' } })];
  expect(checkPublishing(siteWith({ GITHUB_TOKEN: 'fake' }), publishers)).toMatchObject([{ status: 'ok' }]);

  const site = siteWith();
  setSecret(site.home, '*', 'MATINS_GITHUB_TOKEN', 'fake');
  expect(checkPublishing(site, publishers)).toMatchObject([
    {
      status: 'problem',
      detail: 'No token for the pull requests of site/deps.',
      fix: expect.stringContaining('`matins secret set MATINS_GITHUB_TOKEN --repo site`'),
    },
  ]);
  setSecret(site.home, 'site', 'MATINS_GITHUB_TOKEN', 'fake');
  expect(checkPublishing(site, publishers)).toMatchObject([{ status: 'ok' }]);
});

test('a token for another host is a problem', () => {
  const site = siteWith({ GITHUB_TOKEN: 'fake', GITHUB_API_URL: 'https://github.example.test/api/v3' });
  expect(checkPublishing(site, [publisher('api')])).toMatchObject([
    { status: 'problem', fix: 'Unset GITHUB_API_URL to publish to github.com.' },
  ]);
});

test('a secret that cannot be read is a finding, and the other checks are still made', async () => {
  const env = { ...cleanEnv(), MATINS_SANDBOX: 'off', MATINS_SECRETS_DIR: tempFolder() };
  mkdirSync(`${env.MATINS_SECRETS_DIR}/local`);
  symlinkSync('gone', `${env.MATINS_SECRETS_DIR}/local/NPM_TOKEN`);
  const checks = JSON.parse((await runCli(['doctor', '--json'], env)).stdout);
  expect(checks).toContainEqual(
    expect.objectContaining({ name: 'secrets', status: 'problem', detail: expect.stringContaining('local/NPM_TOKEN') }),
  );
  expect(checks).toContainEqual(expect.objectContaining({ name: 'disk' }));
});
