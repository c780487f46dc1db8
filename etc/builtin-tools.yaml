# The tools that a service other than zino-exc runs. A policy rule can deny any of them.
describe_tool:
  service: daemon
  core: true
  read_only: true
  description: Get the full description of a listed tool.
  parameters:
    type: object
    properties:
      name: {type: string}
    required: [name]
ask_user:
  service: daemon
  description: Ask the user a question and wait for the answer. Ask only when you can't go on without it.
  parameters:
    type: object
    properties:
      question: {type: string, minLength: 1, maxLength: 4000}
    required: [question]
note:
  service: mem
  description: >-
    Add a short note to every later conversation in this project. Use it for lasting facts that
    the user wants kept.
  parameters:
    type: object
    properties:
      text: {type: string, pattern: '\S', maxLength: 500}
    required: [text]
