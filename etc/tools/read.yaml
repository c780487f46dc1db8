description: Read a file. Gives up to `limit` lines of text, from the line `offset`. Shows a PNG, JPEG, GIF or WebP image.
parameters:
  type: object
  properties:
    path: {type: string, minLength: 1}
    offset: {type: integer, minimum: 1}
    limit: {type: integer, minimum: 1}
  required: [path]
builtin: read
read_only: true
