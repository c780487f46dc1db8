"""The terminal chat. Only this package loads rich and prompt_toolkit."""
