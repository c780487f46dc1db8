description: Show what fills the user's disks.
parameters:
  type: object
  properties:
    path: {type: string}
builtin: disk_use
read_only: true
core: true
examples:
  - message: What is using my disk space?
    arguments: {}
    result: "/ is 90% full\nLargest folders:\n/a 9 GiB\n/b 2 GiB"
    answer: The largest folders are /a (9 GiB) and /b (2 GiB).
