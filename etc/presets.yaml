# How the providers differ. zino_common/presets.py explains each key.
openai:
  base_url: https://api.openai.com/v1
  key_name: OPENAI_API_KEY
  suggested_model: gpt-5.4-mini
  context_tokens: 128000
  tool_modes: [native, turns]
  output_limit: max_completion_tokens
anthropic:
  wire: anthropic
  base_url: https://api.anthropic.com/v1
  key_name: ANTHROPIC_API_KEY
  suggested_model: claude-haiku-4-5
  context_tokens: 200000
  tool_modes: [native, turns]
  cache_marks: ["*"]
openrouter:
  base_url: https://openrouter.ai/api/v1
  key_name: OPENROUTER_API_KEY
  suggested_model: openrouter/auto
  tool_modes: [inline, native, turns]
  cache_marks: ["anthropic/*", "qwen/*"]
deepseek:
  base_url: https://api.deepseek.com
  key_name: DEEPSEEK_API_KEY
  suggested_model: deepseek-flash
  context_tokens: 128000
  tool_modes: [inline, native, turns]
  continuation:
    message: {prefix: true}
    path: /beta
  returns_reasoning: true
  images: false
gemini:
  base_url: https://generativelanguage.googleapis.com/v1beta/openai
  key_name: GEMINI_API_KEY
  suggested_model: gemini-flash-latest
  context_tokens: 1000000
  tool_modes: [native, turns]
  foreign_call:
    extra_content: {google: {thought_signature: skip_thought_signature_validator}}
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
  constrains: grammar
  local: true
vllm:
  base_url: http://127.0.0.1:8000/v1
  owned_by: vllm
  constrains: schema
  continuation:
    body: {continue_final_message: true, add_generation_prompt: false}
