description: Get a web page or call an API. A page comes as text.
parameters:
  type: object
  properties:
    url: {type: string, minLength: 1, maxLength: 8000}
    method: {type: string, enum: [GET, HEAD, POST, PUT, PATCH, DELETE]}
    headers: {type: object, additionalProperties: {type: string}}
    body: {type: string}
  required: [url]
builtin: fetch
# Fetches start side by side. One that is neither GET nor HEAD then waits for its turn.
read_only: true
outside: true
