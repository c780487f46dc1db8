description: >-
  Repair or set up the host. Put all steps in one plan: the user is asked once, it uses sudo by
  itself, and if a step or the check fails, all is taken back. Each step has `do`: edit (path, old,
  new), write (path, content, mode, owner), remove (path), chmod (path, mode, owner), mkdir (path,
  mode, owner), link (path, target), install or uninstall (packages), unit (name, action), or run
  (command, undo). Use run only where no other step fits, with sudo if it needs root. `check` and then
  `reload` run after the last step, so restart a running service in `reload`, behind its config test.
parameters:
  type: object
  properties:
    goal: {type: string, minLength: 1, description: One sentence for the user}
    steps:
      type: array
      minItems: 1
      maxItems: 50
      items:
        type: object
        properties:
          do: {type: string, enum: [edit, write, remove, chmod, mkdir, link, install, uninstall, unit, run]}
          path: {type: string, description: Absolute}
          old: {type: string, description: Text that is in the file exactly once}
          new: {type: string}
          content: {type: string}
          mode: {type: string, description: "Octal, such as 640"}
          owner: {type: string, description: USER or USER:GROUP}
          recursive: {type: boolean, description: For the owner of all in a folder}
          target: {type: string}
          packages: {type: array, items: {type: string}}
          name: {type: string}
          action: {type: string, enum: [start, stop, restart, reload, enable, disable, mask, unmask]}
          command: {type: string}
          undo: {type: string, description: A command that takes it back}
          seconds: {type: number, description: "The command's time limit, if not 300"}
        required: [do]
    check: {type: string, description: "A command, such as nginx -t"}
    reload: {type: string, description: "A command, such as systemctl reload nginx"}
    confirm_seconds: {type: integer, minimum: 5, maximum: 3600, description: It reverts unless the user confirms it in this time}
  required: [goal, steps]
  additionalProperties: false
builtin: caller
outside: true
