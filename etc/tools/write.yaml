description: Create or replace a file. Missing folders are made.
parameters:
  type: object
  properties:
    path: {type: string, minLength: 1}
    content: {type: string}
  required: [path, content]
builtin: write
