description: The host's packages. Gives their versions.
parameters:
  type: object
  properties:
    name: {type: string, description: "Such as curl or python3-*. Leave it out for all."}
  additionalProperties: false
builtin: packages
read_only: true
