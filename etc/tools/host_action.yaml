# Only a user for whom root has listed actions is offered it. They and their parameters are added.
description: >-
  Do one of these things on the host, as root. Prefer it to a plan that does the same.
parameters:
  type: object
  properties:
    name: {type: string}
  required: [name]
builtin: caller
core: true
outside: true
