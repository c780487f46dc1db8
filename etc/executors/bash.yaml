interpreter: [bash]
suffix: .sh
network: proxy
packages: true
validator:
  command: [shellcheck, --norc, --shell=bash, --severity=warning, --format=gcc]
  blocks_on: '^line \d+:\d+: error:'
