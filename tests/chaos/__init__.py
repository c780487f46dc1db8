"""Turns with tools, while processes are killed at random. `make chaos` runs it."""
