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
    result: /srv/a.iso 9 GiB
    answer: Mostly /srv/a.iso, at 9 GiB.
