# Reviews new TODO and FIXME notes. With none, the gate prints nothing, no agent starts and nothing is spent.
schedules:
  - name: triage
    cron: '0 8 * * MON-FRI'
    timezone: America/New_York
    repo: https://github.com/example/api.git # yours
    budget: { runUsd: 1, monthUsd: 15 }
    stages:
      - name: new-notes
        gate: true
        # Since the last success, so that one morning covers a failed one. On a first run, every note is new.
        cmd: |
          since=$(node -p 'JSON.parse(process.env.MATINS_PAYLOAD).lastSuccess?.commit ?? ""')
          git cat-file -e "$since" 2>/dev/null || since=$(git hash-object -t tree /dev/null)
          changes=$(git diff --unified=0 "$since" HEAD)
          printf '%s\n' "$changes" | awk '/^\+\+\+ b\// { file = substr($0, 7); next } /^\+.*(TODO|FIXME)/ { print file ": " substr($0, 2) }'
      - name: triage
        needs: [new-notes]
        agent: claude
        prompt: |
          The output of new-notes lists the TODO and FIXME notes added since the last triage.
          Read the code around each. Rank them by risk, with one line on what to do about each. Change nothing.
