# How the providers differ. zino_common/config/presets.py explains each key.
openai:
  wire: responses
  base_url: https://api.openai.com/v1
  hosts: ["*.api.openai.com"]
  key_name: OPENAI_API_KEY
  suggested_model: gpt-6-luna
  context_tokens: 272000
  tool_modes: [native, turns]
  output_limit: max_completion_tokens
anthropic:
  wire: anthropic
  base_url: https://api.anthropic.com/v1
  key_name: ANTHROPIC_API_KEY
  suggested_model: claude-haiku-5-5
  listing: {path: "/v1/models/{model}", replaces: /v1}
  context_tokens: 200000
  tool_modes: [native, turns]
  bound_thinking: ["*"]
openrouter:
  base_url: https://openrouter.ai/api/v1
  key_name: OPENROUTER_API_KEY
  suggested_model: openrouter/auto
  listing: {prices: true}
  tool_modes: [native, inline, turns]
  effort_key: reasoning.effort
  cache_marks: ["*anthropic/*", "qwen/*"]
  bound_thinking: ["*anthropic/*"]
deepseek:
  base_url: https://api.deepseek.com
  key_name: DEEPSEEK_API_KEY
  suggested_model: deepseek-flash
  context_tokens: 1000000
  tool_modes: [native, inline, turns]
  continuation:
    message: {prefix: true}
    path: /beta
  no_reasoning: {thinking: {type: disabled}}
  returns_reasoning: true
  images: false
gemini:
  base_url: https://generativelanguage.googleapis.com/v1beta/openai
  key_name: GEMINI_API_KEY
  suggested_model: gemini-flash-latest
  listing: {path: "/models/{model}", replaces: /openai, key_header: x-goog-api-key}
  context_tokens: 1000000
  tool_modes: [native, turns]
  schemas: openapi
  foreign_call:
    extra_content: {google: {thought_signature: skip_thought_signature_validator}}
mistral:
  base_url: https://api.mistral.ai/v1
  key_name: MISTRAL_API_KEY
  suggested_model: mistral-small-latest
  context_tokens: 128000
  tool_modes: [native, turns]
  continuation:
    message: {prefix: true}
  lacks: [stream_options]
  answers_results: true
groq:
  base_url: https://api.groq.com/openai/v1
  key_name: GROQ_API_KEY
  suggested_model: openai/gpt-oss-120b
  context_tokens: 128000
  tool_modes: [native, turns]
  output_limit: max_completion_tokens
  lacks: [stream_options]
xai:
  base_url: https://api.x.ai/v1
  key_name: XAI_API_KEY
  suggested_model: grok-4.3
  listing: {path: /language-models, prices: true}
  context_tokens: 256000
  tool_modes: [native, turns]
  output_limit: max_completion_tokens
azure:
  wire: responses
  hosts: ["*.openai.azure.com", "*.services.ai.azure.com", "*.cognitiveservices.azure.com"]
  path: /openai/v1
  key_name: AZURE_OPENAI_API_KEY
  key_header: api-key
  listing: null  # It lists what could be deployed, not what is.
  context_tokens: 128000
  tool_modes: [native, turns]
  output_limit: max_completion_tokens
bedrock:
  base_url: https://bedrock-mantle.us-east-1.api.aws
  hosts: ["bedrock-mantle.*.api.aws"]
  path: /v1
  families:
    - {models: ["anthropic.*"], path: /anthropic/v1, wire: anthropic}
    - {models: ["openai.gpt-oss*"], path: /v1}
    - {models: ["openai.*"], path: /openai/v1, wire: responses}
    - {models: ["xai.*", "google.gemma-4*"], path: /openai/v1}
  key_name: AWS_BEARER_TOKEN_BEDROCK
  key_header: Authorization
  suggested_model: anthropic.claude-haiku-5-5
  listing: null
  context_tokens: 128000
  tool_modes: [native, turns]
  bound_thinking: ["anthropic.*"]
vertex:
  wire: gemini
  base_url: https://aiplatform.googleapis.com/v1
  hosts: ["*-aiplatform.googleapis.com", "aiplatform.*.rep.googleapis.com"]
  path: /v1
  key_name: VERTEX_API_KEY
  suggested_model: gemini-3.8-flash
  listing: null
  context_tokens: 1000000
  tool_modes: [native, turns]
ollama:
  base_url: http://127.0.0.1:11434/v1
  owned_by: library
  # The least that Ollama gives, for when it can't be asked.
  context_tokens: 4096
  tool_modes: [inline, native, turns]
  constrains: schema
  local: true
llama.cpp:
  base_url: http://127.0.0.1:8080/v1
  owned_by: llamacpp
  tool_modes: [inline, turns]
  constrains: grammar
  local: true
vllm:
  base_url: http://127.0.0.1:8000/v1
  owned_by: vllm
  tool_modes: [inline, turns]
  constrains: schema
  continuation:
    body: {continue_final_message: true, add_generation_prompt: false}
lmstudio:
  base_url: http://127.0.0.1:1234/v1
  listing: {path: /api/v1/models, replaces: /v1}
  owned_by: organization_owner
  tool_modes: [native, turns]
  constrains: schema
  local: true
