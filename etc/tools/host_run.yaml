description: >-
  Run on the real host. If approved, the command runs in bash as the user, with no
  input, so begin it with sudo if it needs root and pass options such as -y. Look with the read-only
  tools first, and make changes with host_plan, which can be undone.
parameters:
  type: object
  properties:
    command: {type: string, minLength: 1}
    seconds: {type: number, minimum: 1, maximum: 3600, default: 300}
  required: [command]
  additionalProperties: false
builtin: caller
outside: true
