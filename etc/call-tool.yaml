# Declared with native calls in place of the tools that can't be. zino-rtr unwraps each call.
tool:
  name: call_tool
  description: >-
    Call one of the tools that are listed under "More tools". Unless you know its arguments, get
    them from describe_tool first.
  parameters:
    type: object
    properties:
      name: {type: string}
      arguments: {type: object}
    required: [name, arguments]
heading: |
  # More tools

  Call these through call_tool.
