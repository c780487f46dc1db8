"""Reads zino.yaml into settings, and judges them. `config` has the keys themselves."""
