"""Chat templates, in the Go template language that Ollama uses.

Each leaves a trailing assistant message open, for the model to continue after a tool's response.
None mentions .Tools or .Thinking, so Ollama passes <tool_call> blocks on as text.
"""

CHATML = """\
{{- range $index, $message := .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}
{{- if gt (len (slice $.Messages $index)) 1 }}<|im_end|>
{{ else if ne .Role "assistant" }}<|im_end|>
<|im_start|>assistant
{{ end }}
{{- end }}"""

# What the model's chat_template.jinja gives with thinking off. As there, the system message has no
# <|im_end|>, and the date reads "05 March 2026", which Ollama gives only as 2026-03-05.
SMOLLM3 = """\
{{- $today := currentDate }}{{ $month := slice $today 5 7 -}}
<|im_start|>system
## Metadata

Knowledge Cutoff Date: June 2025
Today Date: {{ slice $today 8 10 }} {{ if eq $month "01" }}January
{{- else if eq $month "02" }}February
{{- else if eq $month "03" }}March
{{- else if eq $month "04" }}April
{{- else if eq $month "05" }}May
{{- else if eq $month "06" }}June
{{- else if eq $month "07" }}July
{{- else if eq $month "08" }}August
{{- else if eq $month "09" }}September
{{- else if eq $month "10" }}October
{{- else if eq $month "11" }}November
{{- else }}December
{{- end }} {{ slice $today 0 4 }}
Reasoning Mode: /no_think

## Custom Instructions

{{ or .System "You are a helpful AI assistant named SmolLM, trained by Hugging Face." }}

{{ range $index, $message := .Messages }}
{{- $last := eq (len (slice $.Messages $index)) 1 }}
{{- if eq .Role "assistant" }}<|im_start|>assistant
<think>

</think>
{{ .Content }}{{ if not $last }}<|im_end|>
{{ end }}
{{- else }}
{{- if ne .Role "system" }}<|im_start|>user
{{ .Content }}<|im_end|>
{{ end }}
{{- if $last }}<|im_start|>assistant
<think>

</think>
{{ end }}
{{- end }}
{{- end }}"""
