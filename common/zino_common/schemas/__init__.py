"""JSON Schema, for the arguments of tools."""
