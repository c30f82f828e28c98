# An agent sums up the week's commits, and a later stage posts its answer. Only that stage sees the webhook:
#   matins secret set SLACK_WEBHOOK --repo api
schedules:
  - name: weekly-digest
    cron: '0 16 * * FRI'
    timezone: America/Los_Angeles
    repo: https://github.com/example/api.git # yours
    budget: { runUsd: 1 }
    stages:
      - name: commits
        gate: true
        cmd: git log --since='7 days ago' --no-merges --format='%h %s'
      - name: write
        needs: [commits]
        agent: claude
        prompt: |
          The output of commits lists this week's commits. Read those that matter.
          Answer with a digest of at most ten lines for people outside the team, and nothing else. Change nothing.
      - name: post
        needs: [write]
        secrets: [SLACK_WEBHOOK]
        # The answer is escaped, so that it cannot mention a channel or disguise a link.
        cmd: |
          node <<'END' | curl --silent --show-error --fail -H 'Content-Type: application/json' --data-binary @- "$SLACK_WEBHOOK"
          const answer = require('node:fs').readFileSync(`${process.env.MATINS_OUTPUTS}/write`, 'utf8');
          console.log(JSON.stringify({ text: answer.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;') }));
          END
