"""Turns a conversation into an example for fine-tuning. No I/O.

example   the messages and tools, in the form that trainers load
weights   which of the model's replies should not be learnt
calls     each call under the name that the model knew, and without secrets
masks     what is secret in a text
"""
