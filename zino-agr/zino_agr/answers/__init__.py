"""Checks a final answer: against the turn's record, and against a client's schema."""
