interpreter: [bash]
suffix: .sh
network: proxy
packages: true
validator:
  # With extglob, as a script may turn it on before the line that needs it.
  command: [bash, -O, extglob, -n]
  linter: [shellcheck, --norc, --shell=bash, --severity=warning, --format=gcc]
