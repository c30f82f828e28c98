# Needs no key and no repo. `matins apply examples/hello.yaml`, then `matins run hello-matins --wait`.
schedules:
  - name: hello-matins
    cron: '0 9 * * MON-FRI'
    timezone: Europe/London
    stages:
      - name: greet
        cmd: echo "Good morning."
      - name: reply
        needs: [greet]
        cmd: |
          echo "The stage before said: $(cat "$MATINS_OUTPUTS/greet")"
          echo "This run was told: $MATINS_PAYLOAD"
