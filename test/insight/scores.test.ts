import { composeDigest } from '../../src/insight/digest';
import { score } from '../../src/insight/scores';
import type { RunRecord } from '../../src/model/record';

const LIMITS = { graceMs: 600_000, timeoutMs: 360_000, queueTimeoutMs: 0, offsetMs: 0 };

/** Rows are newest first. */
function ledger(...rows: (Partial<RunRecord> & { tookMs?: number })[]): RunRecord[] {
  return rows.map(({ tookMs, ...row }, index) => {
    const due = Date.UTC(2027, 0, 30 - index);
    const ran = tookMs !== undefined;
    return {
      id: `r${index}`,
      automation: 'api/deps',
      trigger: 'schedule',
      status: 'succeeded',
      reason: null,
      message: null,
      dueAt: new Date(due).toISOString(),
      startedAt: ran ? new Date(due).toISOString() : null,
      finishedAt: new Date(due + (tookMs ?? 0)).toISOString(),
      latenessMs: null,
      commit: null,
      costUsd: 0,
      stages: [],
      publish: null,
      ...row,
    };
  });
}

test('scores match a ledger with known answers', () => {
  const records = ledger(
    { status: 'scheduled', finishedAt: null, costUsd: null },
    { status: 'skipped', reason: 'overlap' },
    { trigger: 'rerun', tookMs: 4000, costUsd: 0.1 },
    { trigger: 'manual', status: 'failed', tookMs: 1000, costUsd: null },
    { latenessMs: 10, tookMs: 2000, costUsd: 0.2 },
    { latenessMs: 900, status: 'failed', tookMs: 9000 },
    { latenessMs: 30, tookMs: 3000 },
    { latenessMs: 20, status: 'cancelled', tookMs: 50_000 },
    { latenessMs: 99_999, status: 'skipped', reason: 'no_work', tookMs: 1 },
    { status: 'skipped', reason: 'missed', count: 12 },
  );
  const scores = score('api/deps', LIMITS, records, 3);
  expect(scores).toMatchObject({
    latenessMs: { median: 25, worst: 900 },
    successRate: 0.6,
    durationMs: { median: 3000, p95: 9000 },
    skips: { overlap: 1, no_work: 1, missed: 12 },
    costUsd: 0.3,
    runsOfUnknownCost: 1,
    lastRun: { id: 'r2' },
  });
  expect(scores.recent.map(({ id }) => id)).toEqual(['r1', 'r2', 'r3']);
});

test('with no finished run there is no result, which is not 0%', () => {
  const scores = score('api/deps', LIMITS, ledger({ status: 'skipped', reason: 'paused' }), 20);
  expect(scores).toMatchObject({ successRate: null, latenessMs: null, durationMs: null, lastRun: null });
});

test('the digest puts what needs a person first, and leaves out what mended itself', () => {
  const records = ledger(
    {
      automation: 'a/proposes',
      tookMs: 1,
      publish: { outcome: 'opened', url: 'https://example.test/1', message: 'Opened.' },
    },
    { automation: 'b/starved', status: 'skipped', reason: 'budget' },
    { automation: 'c/broken', status: 'failed', reason: 'timeout', tookMs: 1 },
    { automation: 'd/mended', tookMs: 1 },
    { automation: 'd/mended', status: 'failed', tookMs: 1 },
    { automation: 'e/quiet', status: 'skipped', reason: 'no_work' },
  );
  const digest = composeDigest(0, records, [], { problems: ['No worker answers.'], holds: [] } as never);
  expect(digest.attention.map(({ kind, subject }) => `${kind} ${subject}`)).toEqual([
    'scheduler matins',
    'failed r2',
    'not_run r1',
    'pull_request r0',
  ]);
  expect(digest.totals).toEqual({ succeeded: 2, failed: 2, skipped: 2, cancelled: 0 });
});

test.each([
  ['open', ['r1']],
  ['merged', []],
  ['closed', []],
] as const)('when a later run finds the pull request %s, the digest offers %j for review', (state, subjects) => {
  const records = ledger(
    { pullRequests: [{ number: 7, state }], publish: { outcome: 'unchanged', url: null, message: 'No change.' } },
    { publish: { outcome: 'opened', pullRequest: 7, url: 'https://example.test/7', message: 'Opened.' } },
  );
  const { attention } = composeDigest(0, records, [], { problems: [], holds: [] } as never);
  expect(attention.map(({ subject }) => subject)).toEqual(subjects);
});
