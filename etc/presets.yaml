# What ZINO knows about each provider.
openai:
  base_url: https://api.openai.com/v1
  key_name: OPENAI_API_KEY
  suggested_model: gpt-5.4-mini
anthropic:
  base_url: https://api.anthropic.com/v1
  key_name: ANTHROPIC_API_KEY
  suggested_model: claude-haiku-4-5
openrouter:
  base_url: https://openrouter.ai/api/v1
  key_name: OPENROUTER_API_KEY
  suggested_model: openrouter/auto
deepseek:
  base_url: https://api.deepseek.com
  key_name: DEEPSEEK_API_KEY
  suggested_model: deepseek-flash
gemini:
  base_url: https://generativelanguage.googleapis.com/v1beta/openai
  key_name: GEMINI_API_KEY
  suggested_model: gemini-flash-latest
ollama:
  base_url: http://127.0.0.1:11434/v1
llama.cpp:
  base_url: http://127.0.0.1:8080/v1
vllm:
  base_url: http://127.0.0.1:8000/v1
