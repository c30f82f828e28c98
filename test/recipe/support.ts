import { DEFAULT_POLICY } from '../../src/protocol/definition';
import { readRecipe } from '../../src/recipe/read';

export const OPTIONS = {
  file: '/team/matins.yaml',
  owner: { kind: 'file', source: '/team/matins.yaml' },
  policy: DEFAULT_POLICY,
  now: Date.parse('2027-01-01T00:00Z'),
};
export const IN_REPO = { repo: { name: 'api', url: 'https://example.com/acme/api.git' } };
export const AGENT = { name: 'fix', agent: 'claude', prompt: 'Fix it.' };

export const read = (text, options = {}) => readRecipe(text, { ...OPTIONS, ...options });
export const schedule = (fields = {}) => ({
  name: 'job',
  cron: '@daily',
  stages: [{ name: 'a', cmd: 'true' }],
  ...fields,
});
export const withStage = (fields) => schedule({ stages: [{ name: 'a', cmd: 'true', ...fields }] });
export const readAll = (schedules, options) => read(JSON.stringify({ schedules }), options);
export const withPolicy = (rules) => ({ policy: { ...DEFAULT_POLICY, ...rules } });
export const codes = ({ problems }) => problems.map(({ code }) => code);
