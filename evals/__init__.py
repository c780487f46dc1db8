"""Measures how many everyday tasks a real model finishes. See docs/eval.md."""


class EvalError(Exception):
    """The run can't go on. It says nothing about the model, so no result is saved."""
