"""The context builder: examples, history and the new message."""
