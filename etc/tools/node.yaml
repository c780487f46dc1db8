description: Run JavaScript.
parameters:
  type: object
  properties:
    code: {type: string, minLength: 1}
    seconds: {type: number, minimum: 1}
    grants: {type: array, items: {type: string}}
  required: [code]
executor: node
code: code
core: true
