# Runs the tests ten times each night. At the first failure an agent gets the output and looks for the cause.
# The run stays red, and `matins diff` has the agent's proposed fix.
schedules:
  - name: flaky-tests
    cron: '30 2 * * *'
    timezone: Europe/Berlin
    timeout: 2h
    repo: https://github.com/example/api.git # yours
    budget: { runUsd: 3, monthUsd: 30 }
    stages:
      - name: install
        cmd: npm ci
      - name: repeat
        needs: [install]
        cmd: |
          for round in 1 2 3 4 5 6 7 8 9 10; do
            npm test || { echo "Round $round of 10 failed."; exit 1; }
          done
      - name: hunt
        needs: [repeat]
        when: failed
        agent: claude
        prompt: |
          The test suite was run repeatedly on one commit, and the round shown above failed.
          Find out why the test is unreliable, and mend the cause. Do not skip it, retry it or lengthen a sleep.
