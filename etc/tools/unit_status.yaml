description: >-
  Diagnose a host unit. Without one, it takes those that failed. For one that is broken it gives the telling log lines,
  its config test, the causes and a suggested host_plan. `apt` counts as a unit.
parameters:
  type: object
  properties:
    unit: {type: string, description: "Such as ssh, backup.timer or zino-*. Leave it out for failed units."}
    problem: {type: string, maxLength: 500, description: "The user's words, to find the units that they mean"}
  additionalProperties: false
builtin: unit_status
read_only: true
outside: true
