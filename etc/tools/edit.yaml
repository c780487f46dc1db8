description: Replace text in a file. `old` must match exactly, and only once unless `all` is true.
parameters:
  type: object
  properties:
    path: {type: string, minLength: 1}
    old: {type: string, minLength: 1}
    new: {type: string}
    all: {type: boolean}
  required: [path, old, new]
builtin: edit
