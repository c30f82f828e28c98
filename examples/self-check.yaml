# Three automations that fail when MATINS_PAYLOAD is wrong. They need no key and no repo.
schedules:
  # It takes a run with no `lastSuccess` for its first. If the real first is cancelled, delete it and apply again.
  - name: first-fire
    cron: '*/5 * * * *'
    stages:
      - name: check
        cmd: |
          node <<'END'
          const assert = require('node:assert/strict');
          const { timestamp, lastTimestamp, lastSuccess } = JSON.parse(process.env.MATINS_PAYLOAD);
          assert.ok(Date.parse(timestamp) <= Date.now(), 'the run began before it was due');
          if (lastSuccess) {
            assert.ok(Date.parse(lastTimestamp) >= Date.parse(lastSuccess.timestamp), 'lastTimestamp is missing or stale');
            assert.ok(Date.parse(lastTimestamp) < Date.parse(timestamp), 'lastTimestamp is not in the past');
          } else {
            assert.equal(lastTimestamp, undefined, 'a first firing has no lastTimestamp');
          }
          console.log(lastTimestamp ? `The firing before was at ${lastTimestamp}.` : 'Nothing has fired before.');
          END

  # It also fails once after an outage or a pause, since the gap is then real.
  - name: interval
    cron: '*/5 * * * *'
    stages:
      - name: check
        cmd: |
          node <<'END'
          const assert = require('node:assert/strict');
          const { timestamp, lastTimestamp, trigger } = JSON.parse(process.env.MATINS_PAYLOAD);
          const STEP = 5 * 60_000;
          if (trigger !== 'schedule') {
            console.log('Only a scheduled run has an interval.');
            process.exit();
          }
          assert.equal(Date.parse(timestamp) % STEP, 0, 'timestamp is not a due instant');
          if (lastTimestamp !== undefined) {
            assert.equal(Date.parse(timestamp) - Date.parse(lastTimestamp), STEP, 'the firings are not five minutes apart');
          }
          console.log(`From ${lastTimestamp ?? 'the start'} to ${timestamp}.`);
          END

  - name: upcoming
    cron: '*/5 * * * *'
    stages:
      - name: check
        cmd: |
          node <<'END'
          const assert = require('node:assert/strict');
          const { timestamp, upcoming } = JSON.parse(process.env.MATINS_PAYLOAD);
          const STEP = 5 * 60_000;
          const step = Math.floor(Date.parse(timestamp) / STEP);
          const expected = Array.from({ length: 10 }, (_, index) => (step + 1 + index) * STEP);
          assert.deepEqual(upcoming.map(Date.parse), expected, 'upcoming is not the next ten firings');
          console.log(`Next: ${upcoming.join(', ')}`);
          END
