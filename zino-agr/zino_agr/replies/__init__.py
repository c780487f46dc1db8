"""Turns what a model generates into steps, with calls that have been checked."""
