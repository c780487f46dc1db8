description: Find files. The pattern is like `src/**/*.{c,h}`, under the folder `path`.
parameters:
  type: object
  properties:
    pattern: {type: string, minLength: 1, maxLength: 1000}
    path: {type: string}
  required: [pattern]
builtin: glob
read_only: true
