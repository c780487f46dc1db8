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
rule:
  service: mem
  description: >-
    Keep a rule for how you behave. Use it when the user says how you should always act, such as
    "answer in British English". It replaces any rule that it contradicts.
  parameters:
    type: object
    properties:
      text: {type: string, pattern: '\S', maxLength: 500}
    required: [text]
memory_search:
  service: mem
  read_only: true
  description: >-
    Search past conversations, documents and ZINO's manual. Cite the source of what you use.
  parameters:
    type: object
    properties:
      query: {type: string, pattern: '\S', maxLength: 4000}
    required: [query]
memory_save:
  service: mem
  description: Save a fact. It is recalled when it bears on a later message.
  parameters:
    type: object
    properties:
      text: {type: string, pattern: '\S', maxLength: 8000}
    required: [text]
memory_delete:
  service: mem
  description: Delete one memory. Each shows its id when it is recalled or found.
  parameters:
    type: object
    properties:
      id: {type: string, minLength: 1, maxLength: 200}
    required: [id]
memory_forget:
  service: mem
  description: >-
    Erase an exact text everywhere. It goes from all of this project's conversations, memories and
    summaries for good, so use it only when the user asks.
  parameters:
    type: object
    properties:
      text: {type: string, pattern: '\S.+\S', maxLength: 500}
    required: [text]
