import { runChaos } from './chaos';

test.concurrent.each(['shared', 'separate'] as const)(
  'the promises hold through kills and meddling, with %s homes',
  async (homes) => {
    const { violations, figures } = await runChaos({
      seed: 1,
      homes,
      automations: 5,
      periods: [3, 4],
      blows: ['worker', 'worker', 'server'],
      durationMs: 14_000,
      longestStageMs: 4000,
    });
    expect(violations).toEqual([]);
    expect(figures.kills).toEqual({ workers: 2, server: 1 });
    expect(figures.firings).toBeGreaterThanOrEqual(15);
    expect(figures.ran).toBeGreaterThan(0);
  },
  240_000,
);
