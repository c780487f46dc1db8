description: Run Python code and get what it prints.
parameters:
  type: object
  properties:
    code: {type: string, minLength: 1}
    seconds: {type: number, minimum: 1}
    grants: {type: array, items: {type: string}}
  required: [code]
executor: python
code: code
core: true
examples:
  - message: What is 317 times 53?
    arguments: {code: print(317 * 53)}
    result: "16801"
    answer: 317 times 53 is 16801.
