"""ZINO for Python programs."""
