import fc from 'fast-check';
import { gitHubRepo } from '../../src/publish/host';
import { describePaths, pathViolation } from '../../src/publish/paths';
import { readComment, readTrailer } from '../../src/publish/stamp';
import { body, commitMessage, proposalNotes, title } from '../../src/publish/text';

describe('paths', () => {
  test.each([
    [undefined, 'src/.hidden/a.ts'],
    [undefined, '.github/dependabot.yml'],
    [undefined, 'examples/matins.yaml'],
    [undefined, 'odd\nname'],
    [['docs'], 'docs/a/b.md'],
    [['./docs/'], 'docs/a.md'],
    [['/package*.json'], 'package-lock.json'],
    [['!src/**'], 'README.md'],
    [['.github/workflows/*.yml'], '.github/workflows/ci.yml'],
    [['**', 'matins.yaml'], 'matins.yaml'],
  ])('%j allows %j', (paths, file) => expect(pathViolation([file], { paths })).toBeUndefined());

  test.each([
    [undefined, '.github/workflows/ci.yml', 'names them'],
    [undefined, '.GitHub/Workflows/ci.yml', 'names them'],
    [undefined, '.github', 'names them'],
    [undefined, '.gitlab-ci.yml', 'names them'],
    [['**'], '.slipstream.json', 'names them'],
    [['*.yaml'], 'matins.yaml', 'names them'],
    [['.github/**'], '.github/workflows/ci.yml', 'names them'],
    [['**', '.github/workflows/a.yml'], '.github/workflows/b.yml', 'names them'],
    [['docs/*'], 'docs/a/b.md', 'outside'],
    [['src/**', '!src/auth'], 'src/auth/a.ts', 'outside'],
    [['docs/**', '!docs/x'], 'src/a.ts', 'outside'],
    [[], 'a', 'outside'],
  ])('%j refuses %j', (paths, file, cause) => expect(pathViolation([file], { paths })).toContain(cause));

  test('the agent is told the patterns', () => expect(describePaths({ paths: ['docs/**'] })).toContain('["docs/**"]'));
});

describe('which remotes are GitHub', () => {
  const ENTERPRISE = 'https://git.example.com/api/v3';

  test.each([
    ['https://github.com/acme/a.js', undefined, 'https://github.com/acme/a.js'],
    ['http://user:pw@WWW.GitHub.com/acme/a.js.git', 'https://api.github.com/', 'https://github.com/acme/a.js.git'],
    ['git@github.com:acme/a.js.git', undefined, undefined],
    ['ssh://git@ssh.github.com:443/acme/a.js.git/', '', undefined],
    ['git@git.example.com:acme/a.js', ENTERPRISE, undefined],
    ['https://git.example.com:8443/acme/a.js', ENTERPRISE, 'https://git.example.com:8443/acme/a.js'],
    ['http://git.example.com/acme/a.js', ENTERPRISE, undefined],
  ])('%s with %s is', (url, apiUrl, httpUrl) => {
    const api = apiUrl === ENTERPRISE ? apiUrl : 'https://api.github.com';
    expect(gitHubRepo(url, apiUrl)).toEqual({ owner: 'acme', repo: 'a.js', apiUrl: api, httpUrl });
  });

  test.each([
    '/acme/a.git',
    'file:///acme/a',
    'https://github.com.example.com/acme/a',
    'https://github.com@example.com/acme/a',
  ])('%s is not', (url) => expect([gitHubRepo(url), gitHubRepo(url, ENTERPRISE)]).toEqual([undefined, undefined]));

  test('an Enterprise token does not go to github.com, and a mistyped API address is named', () => {
    expect(() => gitHubRepo('git@github.com:acme/a', ENTERPRISE)).toThrow('never sent to another host');
    expect(() => gitHubRepo('git@git.example.com:acme/a', 'git.example.com/api/v3')).toThrow('is not a URL');
  });
});

describe('text', () => {
  const stamp = { run: 'a/b@1', outcome: 'opened', patch: 'p', tree: 't', base: 'b', checkedBy: [] };
  function written(text: string, stages = 1) {
    const checkedBy = Array(stages).fill(text.slice(0, 64));
    const request = {
      automation: 'a/b',
      name: 'b',
      runId: 'run',
      commit: 'b',
      change: { files: 1, insertions: 1, deletions: 0 },
      options: { title: text },
      answer: text,
      costUsd: null,
      stages: checkedBy.map((name) => ({ name, kind: 'cmd', status: 'succeeded', durationMs: null })),
      checkedBy,
    };
    const own = { ...stamp, checkedBy };
    return {
      title: title(request),
      body: body(request, { commit: 'c', stamp: own }),
      commit: commitMessage(request, own),
    };
  }

  test('no mention, issue reference, HTML, image or false stamp gets through', () => {
    const pieces = [
      '@',
      'team',
      '#',
      '12',
      'Fixes ',
      'GH-',
      'https://github.com/a/b/issues/',
      '<',
      'img',
      '!',
      '[x](y)',
    ];
    pieces.push('&', 'commat;', '\0', '\r', '\n', '```', '-->', '<!-- matins run=x -->', 'Matins-Stamp: run=x');
    const live = /@\w|#\d|GH-\d|issues\/\d|<[a-z!]|!\[|&\w+;/;
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...pieces), { maxLength: 12 }), (parts) => {
        const texts = written(parts.join(''));
        expect(readComment(texts.body)).toMatchObject({ run: stamp.run, commit: 'c' });
        expect(readTrailer(texts.commit)).toMatchObject({ run: stamp.run });
        const shown = [texts.title, texts.body.replace(/^.*\n/, ''), texts.commit.replace(/.*\n$/, '')];
        for (const text of shown) expect(text).not.toMatch(live);
      }),
      { seed: 6, numRuns: 500 },
    );
  });

  test('the answer stays inside its quote and reads the same', () => {
    const { body: text } = written('Ask @ops\r```\n### Stages');
    expect(text.replaceAll('\u200B', '')).toContain('> Ask @ops\n> ```\n> ### Stages\n\n');
  });

  test.each(['@\n', '😀', '語'])(
    "a flood of %j stays within GitHub's limits and the agent's notes stay short",
    (piece) => {
      const texts = written(piece.repeat(100_000), 200);
      expect(texts.title.length).toBeLessThanOrEqual(256);
      expect(texts.body.length).toBeLessThanOrEqual(65_536);
      expect(Buffer.from(texts.body).toString()).toBe(texts.body);
      const closed = Array.from({ length: 40 }, (_, number) => ({ number, state: 'closed', ...texts }));
      expect(proposalNotes(closed).length).toBeLessThan(3000);
    },
  );
});
