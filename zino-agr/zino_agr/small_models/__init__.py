"""Guides a small model: says which calls must come next, and begins its replies."""
