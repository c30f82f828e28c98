export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  modulePathIgnorePatterns: ['<rootDir>/test/agent-clis'],
  transform: { '\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  // Octokit ships as ES modules only.
  transformIgnorePatterns: ['/node_modules/(?!@octokit/|universal-user-agent/|before-after-hook/)', '/dist/'],
  globalSetup: '<rootDir>/test/support/global-setup.mjs',
  testSequencer: '<rootDir>/test/support/sequencer.cjs',
  testTimeout: 120_000,
  // Most tests wait on a server or a clock, so more files than cores can run at once.
  maxWorkers: 4,
};
