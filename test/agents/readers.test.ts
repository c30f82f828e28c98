import fc from 'fast-check';
import { capEnforcement } from '../../src/agents/caps';
import { createAgentReader } from '../../src/agents/readers';
import { AGENT_NAMES } from '../../src/protocol/definition';

const NOW = Date.parse('2027-01-04T10:00:00Z');

/** A string is a line of stderr, and an object an event. */
function read(name, stream, watch = {}) {
  const reader = createAgentReader({ name, ...watch }, () => NOW);
  let log = '';
  for (const item of stream) {
    if (typeof item === 'string') reader.stderrLine(item);
    else log += reader.stdoutLine(JSON.stringify(item));
  }
  return { reader, log, report: reader.report(0) };
}

const claudeResult = (more) => ({ type: 'result', subtype: 'success', is_error: false, result: 'Fine', ...more });
const codexFailed = (message) => ({ type: 'turn.failed', error: { message } });
const codexSaid = (text) => ({ type: 'item.completed', item: { type: 'agent_message', text } });
const codexDone = (usage = {}) => ({ type: 'turn.completed', usage });
const codexResponse = (input, cached, output) =>
  `2027-01-04T10:00:00Z  INFO codex_otel.log_only: event.name="codex.sse_event" event.kind=response.completed input_token_count=${input} output_token_count=${output} cached_token_count=${cached}`;

test.each(AGENT_NAMES)('%s has not succeeded when it exits 0 with no final event', (name) => {
  const { report } = read(name, ['Cannot find its settings', 'warning: something minor']);
  expect(report).toEqual({
    answer: null,
    usage: null,
    costUsd: null,
    sessionId: null,
    failure: {
      reason: 'stage_failed',
      message: `${name} exited with 0 before finishing its turn: Cannot find its settings`,
    },
  });
});

test.each(AGENT_NAMES)('%s: no line makes the reader throw or print part of a line', (name) => {
  const words = (text) => fc.constantFrom(...text.split(' '));
  const type = words(
    'system assistant user result rate_limit_event item.started item.completed turn.failed turn.completed error message tool_use tool_result text step_finish agent_message file_change command_execution api_retry',
  );
  const key = words(
    'type subtype message content item part state error usage tokens stats modelUsage errors changes cost text result',
  );
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.jsonValue({ maxDepth: 1 }),
      type,
      fc.array(tie('value'), { maxLength: 2 }),
      fc.dictionary(key, tie('value')),
    ),
  }));
  const event = fc.tuple(type, fc.dictionary(key, value)).map(([type, rest]) => JSON.stringify({ ...rest, type }));
  fc.assert(
    fc.property(fc.array(fc.oneof(event, fc.string())), (lines) => {
      const reader = createAgentReader({ name, capUsd: 1, price: { input: 1, output: 1 } });
      for (const line of lines) {
        expect(reader.stdoutLine(line)).toMatch(/^$|\n$/);
        reader.stderrLine(line);
      }
      expect(reader.report(1).failure).toBeDefined();
      expect(reader.report(1).costUsd).not.toBeNaN();
    }),
    { seed: 1, numRuns: 60 },
  );
});

test('a line that is no event is shown as it is, and an unknown event is not', () => {
  const reader = createAgentReader({ name: 'codex' });
  expect(['Updating…', '{"type":"new"}', '{"cut'].map((line) => reader.stdoutLine(line))).toEqual([
    'Updating…\n',
    '',
    '{"cut\n',
  ]);
});

test('progress lines and stack frames are chatter, and errors are not', () => {
  const lines = [codexResponse(1, 0, 1), '    at run (file:///cli.js:10:3)', 'Error: no such model'];
  const reader = createAgentReader({ name: 'codex' });
  expect(lines.filter((line) => !reader.isChatter(line))).toEqual(['Error: no such model']);
});

test('a long result is cut between words, so that no half of a secret is shown', () => {
  const item = {
    type: 'command_execution',
    exit_code: 0,
    aggregated_output: `${'x '.repeat(145)}secret-0123456789-secret`,
  };
  expect(read('codex', [{ type: 'item.completed', item }]).log).toBe(`  ${'x '.repeat(145)}…\n`);
});

test("Claude's last result counts, and its costs are not added up", () => {
  const { report } = read('claude', [
    claudeResult({ total_cost_usd: 1 }),
    claudeResult({ result: 'Later', total_cost_usd: 1.5 }),
  ]);
  expect(report).toMatchObject({ answer: 'Later', costUsd: 1.5 });
});

test('tokens at no known price have an unknown cost', () => {
  const modelUsage = { local: { inputTokens: 10, outputTokens: 5 } };
  expect(read('claude', [claudeResult({ total_cost_usd: 0, modelUsage })]).report.costUsd).toBeNull();
  const step = { type: 'step_finish', part: { reason: 'stop', cost: 0, tokens: { input: 1e6, output: 1e6 } } };
  expect(read('opencode', [step]).report.costUsd).toBeNull();
  expect(read('opencode', [step], { price: { input: 1, output: 2 } }).report.costUsd).toBe(3);
});

test("Codex's log and its final event count the same tokens once, in either order", () => {
  const price = { input: 2, cachedInput: 0.5, output: 10 };
  const stream = [
    codexResponse(1e6, 0, 0),
    codexResponse(1e6, 1e6, 1e5),
    codexDone({ input_tokens: 2e6, cached_input_tokens: 1e6, output_tokens: 1e5 }),
  ];
  expect(read('codex', stream, { price }).report.costUsd).toBe(3.5);
  expect(read('codex', stream.toReversed(), { price }).report.costUsd).toBe(3.5);
});

test('finishing over the cap is a budget failure, and finishing on it is not', () => {
  const stream = [codexSaid('Fine'), codexDone({ input_tokens: 1e6 })];
  const price = { input: 2, output: 1 };
  expect(read('codex', stream, { price, capUsd: 2 }).report.failure).toBeUndefined();
  expect(read('codex', stream, { price, capUsd: 1 }).report.failure).toEqual({
    reason: 'budget',
    message: 'codex reached its cap of $1, having spent $2.',
  });
});

test('an agent that talks about limits, or recovers from an error, has succeeded', () => {
  const answer = 'The test expects status 401 and a usage limit.';
  const { report, reader } = read('codex', [
    { type: 'error', message: 'Reconnecting... 1/4 (status 500)' },
    codexSaid(answer),
    codexDone(),
  ]);
  expect([report.answer, report.failure, reader.shouldStop()]).toEqual([answer, undefined, false]);
});

test.each([
  ['You’ve hit your usage limit. Try again at 5:29 PM.', '2027-01-04T17:30:00Z'],
  ['You’ve hit your usage limit. Upgrade, or try again at Feb 2nd, 2027 12:05 AM.', '2027-02-02T00:06:00Z'],
  [
    'You have reached your specified API usage limits. You will regain access on 2027-02-01 at 00:00 UTC.',
    '2027-02-01T00:00:00Z',
  ],
  ['You have exhausted your capacity on this model. Your quota will reset after 1h2m3s.', '2027-01-04T11:02:03Z'],
  ['You exceeded your current quota. Please retry in 90.5s.', '2027-01-04T10:01:30.500Z'],
  ['Quota exceeded. Check your plan and billing details.', undefined],
])('%s', (message, reset) => {
  const { report } = read('codex', [codexSaid('Starting'), codexFailed(message)]);
  expect(report.answer).toBeNull();
  expect(report.failure).toEqual({ reason: 'quota', message, resetsAt: reset && Date.parse(reset) });
});

test('opencode is left to wait out a limit of seconds, and stopped for a longer one', () => {
  const stopsFor = (wait) =>
    read('opencode', [
      `timestamp=now level=ERROR message="stream error" error.error="AI_APICallError: You exceeded your current quota. Please retry in ${wait}."`,
    ]).reader.shouldStop();
  expect([stopsFor('20s'), stopsFor('3600s')]).toEqual([false, true]);
});

test('a Gemini that was stopped for looping has not succeeded, whatever its result says', () => {
  const stream = [
    { type: 'error', severity: 'warning', message: 'Loop detected, stopping execution' },
    { type: 'result', status: 'success' },
  ];
  expect(read('gemini', stream).report.failure?.reason).toBe('stage_failed');
});

test('a cap needs a price only for the agents that report no cost', () => {
  expect(AGENT_NAMES.filter((name) => capEnforcement(name, undefined))).toEqual(['codex', 'gemini']);
  expect(AGENT_NAMES.filter((name) => capEnforcement(name, { input: 1, output: 1 }))).toEqual([]);
  expect(capEnforcement('codex', undefined)).toContain('prices: { codex:');
});
