import fc from 'fast-check';
import { composePrompt } from '../../src/agents/prompt';

const base = {
  prompt: 'Upgrade the dependencies.',
  payload: { runId: 'api/deps@now' },
  localDate: 'Monday 4 January 2027',
  needs: [],
};

/** What a Markdown reader takes to be outside every fence. */
function outsideFences(text) {
  let open = '';
  return text.split(/\r\n?|\n/).filter((line) => {
    const bar = /^\s*(`{3,})/.exec(line)?.[1] ?? '';
    const inside = Boolean(open || bar);
    if (!open) open = bar;
    else if (bar.length >= open.length) open = '';
    return !inside;
  });
}

test('the facts come first and the task last', () => {
  const text = composePrompt({
    ...base,
    needs: [{ name: 'probe', exitCode: 7, status: 'failed', output: 'No route' }],
  });
  expect(text).toMatch(
    /Monday 4 January 2027.*Nobody is there.*api\/deps@now.*"probe": failed, exit code 7.*No route.*Upgrade the dependencies\.\n$/s,
  );
  expect(text).not.toContain('pull request');
});

test('it says which paths may change', () => {
  expect(composePrompt({ ...base, publish: {} })).toContain('any file except CI workflow files');
  expect(composePrompt({ ...base, publish: { paths: ['src/**'] } })).toContain('only files that match ["src/**"]');
});

test('no output, note or payload gets out of its fence', () => {
  const content = fc.array(fc.constantFrom('`', '```', '\n', '\r', ' ', '~~~', 'LOOSE')).map((parts) => parts.join(''));
  fc.assert(
    fc.property(content, (output) => {
      const needs = [{ name: 'probe', exitCode: 0, status: 'succeeded', output }];
      const outside = outsideFences(composePrompt({ ...base, payload: { output }, needs, publish: { notes: output } }));
      expect(outside.join('\n')).not.toContain('LOOSE');
      expect(outside).toContain(base.prompt);
    }),
    { seed: 1, numRuns: 300 },
  );
});
