interpreter: [bash]
suffix: .sh
validator:
  command: [shellcheck, --norc, --shell=bash, --severity=warning, --format=gcc]
  blocks_on: '^line \d+:\d+: error:'
