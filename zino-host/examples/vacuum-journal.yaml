# The entries that it deletes are gone for good, zino-host's own among them.
# To switch it on, copy it to /etc/zino/host/. See zino-host(8).
actions:
  vacuum-journal:
    description: Free space by deleting the journal's oldest entries.
    users: [root, "@sudo"]
    parameters:
      megabytes: {minimum: 100, maximum: 10000, description: How much of the journal to keep.}
    ask: true
    per_day: 2
    steps:
      - do: run
        command: journalctl --rotate --vacuum-size={{megabytes}}M
