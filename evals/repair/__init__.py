"""Measures how many broken servers ZINO mends, harms and gives back. See docs/eval.md."""
