"""Runs a program in confinement, within its limits."""
