description: Send a plain-text mail.
parameters:
  type: object
  properties:
    to:
      type: array
      items: {type: string}
      minItems: 1
      maxItems: 20
      description: Bare addresses, such as ops@example.org
    subject: {type: string, minLength: 1, maxLength: 200}
    text: {type: string, minLength: 1, maxLength: 100000}
  required: [to, subject, text]
  additionalProperties: false
builtin: mail
