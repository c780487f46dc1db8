description: Run a shell command and get its output.
parameters:
  type: object
  properties:
    command: {type: string, minLength: 1}
  required: [command]
executor: bash
code: command
examples:
  - message: How many lines does /etc/hosts have?
    arguments: {command: wc -l < /etc/hosts}
    result: "2"
    answer: It has 2 lines.
core: true
