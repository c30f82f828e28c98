# One automation for each repo. Each keeps one pull request up to date, and only with a change that passed the tests.
# Rehearse with `matins run '*/deps' --wait --no-publish`. Pull requests on GitHub need a token:
#   matins secret set MATINS_GITHUB_TOKEN --repo '*'
schedules:
  - name: deps
    cron: '0 3 * * *'
    timezone: Europe/Berlin
    spread: 30m
    repo: # yours
      - https://github.com/example/api.git
      - https://github.com/example/web.git
    budget: { runUsd: 2, monthUsd: 25 } # for each repo
    publish:
      title: Upgrade dependencies
      paths: [package.json, package-lock.json, 'src/**', 'test/**']
      draft: true
    stages:
      - name: install
        cmd: npm ci
      - name: upgrade
        needs: [install]
        agent: claude
        prompt: |
          Raise our dependencies to their newest minor and patch versions, and leave major versions alone.
          Mend what breaks, under src/ and test/ only. Answer with what you raised and what you held back, and why.
      - name: test
        needs: [upgrade]
        cmd: npm ci && npm test
