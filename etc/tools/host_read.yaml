description: >
  Read the host's files. Homes are closed. It lists folders with their owners and modes, and searches
  too. `pattern` is a regular expression, and ignores
  case. A log is read from its end, unless `offset` names the first line.
parameters:
  type: object
  properties:
    path: {type: string, minLength: 1}
    pattern: {type: string, maxLength: 200}
    lines: {type: integer, minimum: 1, maximum: 1000, default: 200}
    offset: {type: integer, minimum: 1}
    permissions: {type: boolean, description: "Show owners, modes, ACLs and links along the path instead"}
  required: [path]
  additionalProperties: false
builtin: host_read
read_only: true
outside: true
groups: [adm]
