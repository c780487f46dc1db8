"""The streaming parser for Hermes-style tool calls: text in, events out, no I/O.

parser        prose, reasoning, and when the generation ends
markdown      whether a tag is quoted as code
tags          whether an unquoted tag is meant or only mentioned
block         where a call block ends, and what comes of it
json_calls    which JSON shapes are calls
lenient_json  JSON as models write it
xml_calls     the Qwen and GLM dialects
families      the markup of Gemma, Mistral, Llama, DeepSeek and others
cursor        the input, which lets all of the above ignore how it is chunked
"""
