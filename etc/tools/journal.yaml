description: The host's log. Gives the newest entries.
parameters:
  type: object
  properties:
    unit: {type: string, description: "Such as ssh.service or zino-*"}
    priority:
      type: string
      enum: [emerg, alert, crit, err, warning, notice, info, debug]
      description: This or worse
    since: {type: string, description: "Such as 2025-01-31 14:00, yesterday or 2 hours ago"}
    until: {type: string}
    lines: {type: integer, minimum: 1, maximum: 1000, default: 100}
    grep: {type: string, description: A regular expression for the message}
  additionalProperties: false
builtin: journal
read_only: true
outside: true
groups: [adm, systemd-journal]
