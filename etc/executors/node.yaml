# From its input, so that it finds modules in the workspace and not beside the script.
interpreter: [node, "-"]
stdin: true
suffix: .js
network: proxy
packages: true
environment:
  NODE_USE_ENV_PROXY: "1"
validator:
  command: [node, --check]
