description: Write a file. An old one is replaced, and missing folders are made.
parameters:
  type: object
  properties:
    path: {type: string, minLength: 1}
    content: {type: string}
  required: [path, content]
builtin: write
