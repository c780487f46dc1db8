description: The host's packages. Gives their versions and states.
parameters:
  type: object
  properties:
    name: {type: string, description: "Such as curl or python3-*. Leave it out for all."}
    file: {type: string, description: Find the package that owns this path}
    show:
      type: string
      enum: [problems, changes]
      description: "problems: all that are broken, held or pinned. changes: the changed or missing files of `name`."
  additionalProperties: false
builtin: packages
read_only: true
