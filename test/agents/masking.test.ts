import { join } from 'node:path';
import { secretsOf } from '../../activities/site';
import { Home } from '../../src/host/home';
import { readSettings } from '../../src/host/settings';
import { keyholderOf } from '../../src/protocol/host';
import { tempFolder } from '../support/folders';
import { writeFiles } from './files';

const KEY = 'a-key-that-must-not-be-published';

/** What is masked in every log, transcript and change of a run that has this stage. */
function maskedFor(stage, env) {
  const home = new Home(tempFolder());
  const definition = { scope: 'api', owner: { kind: 'api' }, schedule: { stages: [stage, { cmd: 'cat notes' }] } };
  return secretsOf({ home, settings: readSettings(home, {}), env }, keyholderOf(definition)).masked;
}

test("the key that Codex's login saved is masked in the whole run", () => {
  const HOME = writeFiles(tempFolder(), { '.codex/auth.json': JSON.stringify({ OPENAI_API_KEY: KEY }) });
  expect(maskedFor({ agent: 'codex' }, { HOME })).toEqual([KEY]);
});

test('so is the content of a Google credentials file', () => {
  const folder = writeFiles(tempFolder(), { 'google.json': JSON.stringify({ refresh_token: KEY }) });
  const env = { CLAUDE_CODE_USE_VERTEX: '1', GOOGLE_APPLICATION_CREDENTIALS: join(folder, 'google.json') };
  expect(maskedFor({ agent: 'claude' }, env)).toContain(KEY);
});

test("so is the variable of a provider that the stage's model names", () => {
  const provider = { first: { options: { baseURL: 'http://127.0.0.1:1' } }, second: { env: ['SECOND_KEY'] } };
  const env = { OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider }), SECOND_KEY: KEY };
  expect(maskedFor({ agent: 'opencode', model: 'second/model' }, env)).toContain(KEY);
});

test("the worker's keys are masked with no agent too, but a stand-in such as ollama is not", () => {
  expect(maskedFor({ cmd: 'true' }, { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: 'ollama' })).toEqual([KEY]);
});
