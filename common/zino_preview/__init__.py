"""What a plan, or the undoing of one, would do, and what became of it, in words.

zino-cli and zino-host make the same checks with it, and ask the same question. It changes nothing.
"""
