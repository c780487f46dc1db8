"""Reads documents. Only `confined` runs in the service; all the rest runs in a sandbox."""
