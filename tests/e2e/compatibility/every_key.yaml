# Sets every key of the first release. It is only read; nothing here is started or reached.
socket: every.sock
state_dir: every
services: [rtr, agr, mem, sys, ctx, exc]
remote: {exc: "127.0.0.1:7464"}
no_channel: {channel: inbox}
idle_seconds: 60
channels: {team: {group: root}}
models:
  default:
    model: scripted
    provider: openai
    base_url: http://127.0.0.1:8080/v1
    api_key: ${LLM_API_KEY}
    tool_mode: inline
    context_tokens: 8192
    fallback: [spare]
    temperature: 0.5
    max_tokens: 1000
    extra_body: {top_k: 20}
    images: true
    prices: {input: 1, output: 2, cached_input: 0.1, cache_write: 1.25}
    proxy: ${PROXY}
    ca_file: /etc/ssl/certs/ca-certificates.crt
    timeouts: {connect: 5, first_token: 60, stall: 30}
    retries: 1
    max_concurrent: 4
    requests_per_minute: 30
  spare: {model: spare, base_url: "http://127.0.0.1:8081/v1"}
limits:
  turn_seconds: 600
  turn_tokens: 100000
  turn_cost: 1
  day_tokens: 1000000
  day_cost: 5
  max_iterations: 20
  tool_seconds: 30
  output_bytes: 4096
  max_tool_seconds: 300
  extension_seconds: 5
  sandbox_memory_mb: 512
  sandbox_processes: 64
  workspace_mb: 100
  undo_days: 2
  approval_seconds: 60
  running_turns: 10
  open_turns: 20
  users:
    root: {turn_seconds: 60, turn_tokens: 1000, turn_cost: 1, day_tokens: 9000, day_cost: 2}
memory:
  store: sqlite
  lease_seconds: 30
  history: window
  recall: history
  consolidate: false
  quiet_seconds: 60
  expire_days: 90
  embedder: local
  index: embedded
  index_key: ${INDEX_KEY}
policy:
  mode: edits
  bypass: [root]
  host: look
  rules:
    - {action: allow, user: [root], group: [root], agent: [default], host: [example.org]}
    - {action: ask, tool: [read], path: [/workspace/*]}
    - {action: deny, secret: [TRACKER]}
    - {action: deny, mail: ["*@example.org"]}
tools:
  search: ["http://127.0.0.1:8888"]
  secrets: {TRACKER: {value: "${TRACKER}", hosts: [example.org]}}
  python_index: http://127.0.0.1:3141/simple
  npm_registry: http://127.0.0.1:4873
  grants: {docs: [example.org]}
  smtp:
    host: 127.0.0.1
    sender: zino@example.org
    port: 2525
    security: tls
    user: zino
    password: ${SMTP_PASSWORD}
    ca_file: /etc/ssl/certs/ca-certificates.crt
