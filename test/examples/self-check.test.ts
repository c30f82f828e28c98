import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { cleanEnv, runCli } from '../support/stack';

const EXAMPLES = join(__dirname, '../../examples');
const { schedules } = parse(readFileSync(join(EXAMPLES, 'self-check.yaml'), 'utf8'));
const env = cleanEnv();

const minute = (minutes: number) => new Date(Date.UTC(2025, 0, 1, 9, minutes)).toISOString();
const upcoming = (from: number) => Array.from({ length: 10 }, (_, index) => minute(from + 5 * index));
const first = { trigger: 'schedule', timestamp: minute(0), upcoming: upcoming(5) };
const later = { ...first, lastTimestamp: minute(-5), lastSuccess: { timestamp: minute(-5), commit: null } };

test.each([
  ['first-fire', 'a first firing', first, 0],
  ['first-fire', 'a later firing', later, 0],
  ['first-fire', 'a first firing that claims one before it', { ...first, lastTimestamp: minute(-5) }, 1],
  ['first-fire', 'a later firing that claims none', { ...later, lastTimestamp: undefined }, 1],
  ['first-fire', 'a firing that follows itself', { ...later, lastTimestamp: minute(0) }, 1],
  ['interval', 'a first firing', first, 0],
  ['interval', 'a later firing', later, 0],
  ['interval', 'a stale lastTimestamp', { ...later, lastTimestamp: minute(-10) }, 1],
  ['interval', 'a timestamp that is not due', { ...first, timestamp: minute(1) }, 1],
  ['upcoming', 'the next ten', first, 0],
  ['upcoming', 'a list that starts with this firing', { ...first, upcoming: upcoming(0) }, 1],
  ['upcoming', 'a short list', { ...first, upcoming: upcoming(5).slice(0, 9) }, 1],
])('%s, given %s', (name, _given, payload, status) => {
  const { cmd } = schedules.find((schedule) => schedule.name === name).stages[0];
  const result = spawnSync('sh', ['-c', cmd], {
    env: { ...env, MATINS_PAYLOAD: JSON.stringify(payload) },
    encoding: 'utf8',
  });
  expect([result.status, result.stderr.includes('AssertionError')]).toEqual([status, status === 1]);
});

test.each(readdirSync(EXAMPLES).filter((name) => name.endsWith('.yaml')))(
  '%s is valid with no warning, and is listed',
  async (name) => {
    expect(await runCli(['validate', '--apply', join(EXAMPLES, name)], env)).toMatchObject({ code: 0, stderr: '' });
    expect(readFileSync(join(EXAMPLES, 'README.md'), 'utf8')).toContain(`(${name})`);
  },
);
