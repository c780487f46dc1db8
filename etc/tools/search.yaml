description: Search the web. Gives titles, URLs and excerpts.
parameters:
  type: object
  properties:
    query: {type: string, minLength: 1, maxLength: 500}
    category:
      type: string
      enum: [general, news, science, it, images, videos, music, map, files, social media]
  required: [query]
builtin: search
read_only: true
outside: true
