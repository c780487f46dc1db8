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
  - message: How many lines does /etc/hosts have?
    arguments: {command: wc -l < /etc/hosts}
    result: "2"
    answer: It has 2 lines.
