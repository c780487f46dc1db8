"""The executor: checks, validates and runs tool calls in a sandbox."""
