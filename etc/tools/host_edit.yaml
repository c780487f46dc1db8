description: >-
  Change a host file. One approved step changes it, checks it and reloads.
  Give `old` and `new`,
  or the whole `content`. It uses sudo by itself if the file needs it, and puts the old file back if
  the check or the reload fails.
parameters:
  type: object
  properties:
    path: {type: string, minLength: 1, description: Absolute}
    old: {type: string, description: Text that is in the file exactly once}
    new: {type: string}
    content: {type: string}
    check: {type: string, description: "A command, such as nginx -t"}
    reload: {type: string, description: "A command, such as systemctl reload-or-restart nginx"}
  required: [path]
  additionalProperties: false
builtin: caller
outside: true
