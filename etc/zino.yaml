# ZINO's configuration: see zino.yaml(5). Files in conf.d/*.yaml are read after this one.
# Every key has a default but `models`. What is commented out below shows the defaults.

#models:
#  default:
#    base_url: http://127.0.0.1:8080/v1
#    model: qwen3
#    api_key: ${LLM_API_KEY}

#no_channel: sessionless

#limits:
#  max_iterations: 100
#  tool_seconds: 120

# A mail server, for the mail tool and for jobs' reports. There is none by default.
#tools:
#  smtp:
#    host: mail.example.org
#    sender: zino@example.org
#    user: zino
#    password: ${SMTP_PASSWORD}
