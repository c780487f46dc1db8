description: >
  Keep a command running. It lasts between calls.
  `start` runs `command`, or else an interactive bash, in a
  terminal called `name`. `type` sends `text` and Enter; "^C" and "^D" press those keys. Both, like
  `poll`, give the new output once it pauses, or with `seconds` wait that long for the end. A shell
  has the network only during such a call, and only it can reach a server that it runs.
parameters:
  type: object
  properties:
    action: {type: string, enum: [start, poll, type, stop, list], default: start}
    name: {type: string, pattern: '^[\w.-]{1,40}$', default: main}
    command: {type: string}
    text: {type: string, maxLength: 100000}
    seconds: {type: number, minimum: 0}
    grants: {type: array, items: {type: string}}
builtin: shell
executor: bash
