description: >
  Search files. Gives the lines that match a Python regular expression, under `path` and in the
  files that match `glob`. With `summary`, it gives their `count` and the first few, or the
  most frequent `values` of each of their fields.
parameters:
  type: object
  properties:
    pattern: {type: string, minLength: 1, maxLength: 4000}
    path: {type: string}
    glob: {type: string, maxLength: 1000}
    ignore_case: {type: boolean}
    summary: {enum: [count, values]}
  required: [pattern]
builtin: grep
read_only: true
