/** What `matins init` writes. It is valid as it stands, both applied and as a repo's own, and needs no key. */
export function starterRecipe({ timezone, schemaPath }: { timezone: string; schemaPath: string }): string {
  return `# yaml-language-server: $schema=${schemaPath}
#
# Check this file with "matins validate", and put it to work with "matins apply".
schedules:
  - name: hello
    cron: '0 9 * * MON-FRI' # minute, hour, day of month, month, weekday
    timezone: ${timezone}
    stages:
      - name: greet
        cmd: echo "Good morning. This run was told $MATINS_PAYLOAD"

  # A coding agent. It spends tokens each time that it fires.
  # - name: upgrade-deps
  #   cron: '0 6 * * MON'
  #   timezone: ${timezone}
  #   repo: . # leave this out if the file is a repo's own recipe ("matins repo add")
  #   budget: { runUsd: 2, monthUsd: 10 }
  #   stages:
  #     - name: upgrade
  #       agent: claude
  #       prompt: Raise our dependencies' patch versions, and mend whatever breaks.
  #     - name: test
  #       needs: [upgrade]
  #       cmd: npm test
`;
}
