"""Finds the steps of a turn that a model should not learn from."""

from zino_common.api import PastTurn
from zino_common.prompt.record import (
    MISFIT,
    SENT_BACK,
    Call,
    Interjection,
    Step,
    Text,
    answer,
    warning_in,
)


def without_warnings(steps: list[Step]) -> tuple[list[Step], set[int]]:
    """The steps less ZINO's warnings, and the places among them of the model's mistakes.

    Those are broken calls, and answers that were sent back or warned about.
    """
    kept: list[Step] = []
    mistakes = set()
    for step in steps:
        warning = warning_in([*kept[-1:], step]) is not None
        if (warning or _sends_back(step)) and kept and isinstance(kept[-1], Text):
            mistakes.add(len(kept) - 1)
        if isinstance(step, Call) and step.problem:
            mistakes.add(len(kept))
        if not warning:
            kept.append(step)
    return kept, mistakes


def is_answered(turn: PastTurn) -> bool:
    return turn.stop_reason == "answer" and bool(answer(turn.steps))


def _sends_back(step: Step) -> bool:
    return (
        isinstance(step, Interjection)
        and step.sender == "ZINO"
        and step.mail_id.startswith((SENT_BACK, MISFIT))
    )
