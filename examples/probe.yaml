# Probes every five minutes, and calls an agent only when the probe is red, at most once an hour.
schedules:
  - name: probe
    cron: '*/5 * * * *'
    timeout: 15m
    repo: https://github.com/example/api.git # yours
    budget: { runUsd: 1, monthUsd: 20 }
    stages:
      - name: probe
        timeout: 1m
        env: { URL: 'https://api.example.com/healthz' } # yours
        cmd: curl --silent --show-error --fail-with-body --max-time 20 "$URL"
      - name: diagnose
        needs: [probe]
        when: failed
        cooldown: 1h
        agent: claude
        prompt: |
          The health probe of this service has failed; its output is above.
          From that, the code and the recent commits, name the likeliest cause and the first thing to check. Change nothing.
