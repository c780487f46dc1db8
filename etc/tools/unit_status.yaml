description: Show the state of a systemd unit on the host, or list the units that have failed.
parameters:
  type: object
  properties:
    unit: {type: string, description: "Such as ssh.service or zino-*. Leave it out for failed units."}
  additionalProperties: false
builtin: unit_status
read_only: true
