# The tools that a service other than zino-exc runs. A policy rule can deny any of them.
describe_tool:
  service: agr
  core: true
  read_only: true
  description: Get a tool's details.
  parameters:
    type: object
    properties:
      name: {type: string}
    required: [name]
ask_user:
  service: daemon
  description: Ask the user. It waits for the answer. Ask only when you can't go on without it.
  parameters:
    type: object
    properties:
      question: {type: string, minLength: 1, maxLength: 4000}
    required: [question]
note:
  service: mem
  description: >-
    Keep a lasting note. Every later conversation in this project gets it, so use it for short,
    lasting facts that the user wants kept.
  parameters:
    type: object
    properties:
      text: {type: string, pattern: '\S', maxLength: 500}
    required: [text]
rule:
  service: mem
  description: >-
    Keep a rule for yourself. Use it when the user says how you should always act, such as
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
    Search past talks, documents and ZINO's manual. Cite the source of what you use.
  parameters:
    type: object
    properties:
      query: {type: string, pattern: '\S', maxLength: 4000}
      own: {type: boolean, description: only the user's own}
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
  description: Delete a memory. Each shows its id when it is recalled or found.
  parameters:
    type: object
    properties:
      id: {type: string, minLength: 1, maxLength: 200}
    required: [id]
memory_forget:
  service: mem
  description: >-
    Erase a text everywhere. The exact text goes from all of this project's conversations,
    memories and summaries for good, so use it only when the user asks.
  parameters:
    type: object
    properties:
      text: {type: string, pattern: '\S.*\S', maxLength: 500}
    required: [text]
skill:
  service: agr
  core: true
  description: Use a skill.
  parameters:
    type: object
    properties:
      name: {type: string}
      request: {type: string}
    required: [name]
find_skill:
  service: sys
  read_only: true
  description: Search skills.
  parameters:
    type: object
    properties:
      query: {type: string, maxLength: 1000}
    required: [query]
delegate:
  service: agr
  parallel: true
  description: >-
    Give a sub-agent a task. It shares your workspace but not this conversation, so tell it all that
    it needs. Several in one reply run at once. `to` sends a follow-up to an earlier one.
  parameters:
    type: object
    properties:
      task: {type: string, pattern: '\S'}
      agent: {type: string, maxLength: 64}
      to: {type: string, pattern: '^[^/@\s]{1,64}-[0-9a-f]{8}$'}
    required: [task]
teammate:
  service: agr
  description: >-
    Start a teammate. It lasts, works beside you in your workspace, and can use `message` and
    `tasks`. End your reply to wait: you are woken by each message and answer.
  parameters:
    type: object
    properties:
      name: {type: string, pattern: '^[a-z][a-z0-9_-]{0,31}$'}
      task: {type: string, pattern: '\S'}
      agent: {type: string, maxLength: 64}
    required: [name, task]
message:
  service: agr
  description: Write to a teammate. `to` is a name, `lead` or `all`.
  parameters:
    type: object
    properties:
      to: {type: string, maxLength: 64}
      text: {type: string, pattern: '\S'}
    required: [to, text]
tasks:
  service: agr
  description: >-
    The team's tasks. `add` takes a title, and in `after` the tasks that must be done first.
    `claim` takes a number, or else the first ready task. `done` takes a number and a result, and
    `release` gives a claimed task back.
  parameters:
    type: object
    properties:
      action: {enum: [list, add, claim, done, release]}
      number: {type: integer, minimum: 1, maximum: 1000}
      title: {type: string, maxLength: 2000}
      after: {type: array, maxItems: 200, items: {type: integer}}
      result: {type: string, maxLength: 4000}
    required: [action]
job:
  service: daemon
  description: >-
    Schedule work. `add` takes a name, the `message` that you will get with nothing of this
    conversation, and one of `cron`, `every` (such as 15m), `at` (2030-01-31 09:00), `after` (2h)
    or `time` (18:30), with `days` that repeat (weekdays) or one `day` (tomorrow). With `check`,
    a bash script, or `look`, host tool calls (host_status show=problems), you are woken only when
    the output changes. `alert` tells of each line once, and of its end. `trial` runs it now, for approvals.
  parameters:
    type: object
    properties:
      action: {enum: [list, add, remove]}
      name: {type: string}
      message: {type: string}
      cron: {type: string}
      every: {type: string}
      at: {type: string}
      after: {type: string}
      time: {type: string}
      days: {type: string}
      day: {type: string}
      timezone: {type: string}
      check: {type: string}
      look: {type: array, items: {type: string}}
      alert: {type: boolean}
      mail_to: {type: array, items: {type: string}}
      trial: {type: boolean}
    required: [action]
