description: >
  Search files. Gives the lines that match a Python regular expression, under `path` and in the
  files that match `glob`. `count` gives their number and the first few instead. `like` takes a
  word of the first such line, and gives the commonest words in its place.
parameters:
  type: object
  properties:
    pattern: {type: string, minLength: 1, maxLength: 4000}
    path: {type: string}
    glob: {type: string, maxLength: 1000}
    ignore_case: {type: boolean}
    count: {type: boolean}
    like: {type: string, minLength: 1, maxLength: 200}
  required: [pattern]
builtin: grep
read_only: true
