description: Run a shell command and get its output.
parameters:
  type: object
  properties:
    command: {type: string, minLength: 1}
    seconds: {type: number, minimum: 1}
    grants: {type: array, items: {type: string}}
  required: [command]
executor: bash
code: command
core: true
examples:
  - message: How many words has "a b c"?
    arguments: {command: echo a b c | wc -w}
    result: "3"
    answer: It has 3 words.
