import { publishChange } from '../../activities/publish/publish';
import { startRun } from '../git/workspace';
import { tempFolder } from '../support/folders';

export const BRANCH = 'matins/deps';
export const FILES = { 'deps.txt': 'a 1\nb 1\nc 1\nd 1\ne 1\n', 'README.md': 'Hello\n' };
export const bump = (version: number) => `sed -i.bak 's/^c .*/c ${version}/' deps.txt; rm deps.txt.bak`;

/** Runs of one automation. `prepare` does the stages' work and gives the publish step, which can be repeated. */
export function automation(url: string, github?) {
  const mirrors = tempFolder();
  let runs = 0;
  async function prepare(command: string, { secrets = [], ...overrides } = {}) {
    const runId = `api/deps@2027-01-01T00:${String(runs++).padStart(2, '0')}:00Z`;
    const run = await startRun(url, mirrors);
    run.stage(command);
    const request = {
      automation: 'api/deps',
      name: 'deps',
      runId,
      url,
      baseBranch: run.branch,
      commit: run.commit,
      change: await run.capture(secrets),
      options: {},
      answer: `Ran ${command}`,
      costUsd: 0.42,
      stages: [
        { name: 'upgrade', kind: 'agent', status: 'succeeded', durationMs: 61_000 },
        { name: 'test', kind: 'cmd', status: 'succeeded', durationMs: 1500 },
      ],
      checkedBy: ['test'],
      rehearsal: false,
      ...overrides,
    };
    return { ...run, request, publish: () => publishChange({ ...request, scratch: run.scratch, github }) };
  }
  return { prepare, publish: async (command: string, overrides?) => (await prepare(command, overrides)).publish() };
}
