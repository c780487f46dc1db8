# apt downloads a package again if it needs it, as long as its mirror has that version.
# To switch it on, copy it to /etc/zino/host/. See zino-host(8).
actions:
  clean-apt-cache:
    description: Free space by deleting the packages that apt has downloaded.
    users: [root, "@sudo"]
    ask: true
    per_day: 4
    steps:
      - do: run
        command: apt-get clean
