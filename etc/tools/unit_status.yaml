description: A host unit, or the failed ones.
parameters:
  type: object
  properties:
    unit: {type: string, description: "Such as ssh.service or zino-*. Leave it out for failed units."}
  additionalProperties: false
builtin: unit_status
read_only: true
