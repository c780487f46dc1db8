"""Chooses the history that fits a budget, so that its beginning moves rarely."""

from dataclasses import replace

from zino_common.ops import PlacedTurn
from zino_common.prompt import tokens
from zino_common.prompt.image_budget import GONE, without_images
from zino_common.prompt.record import Result, Step, Text, Turn, answer

_SUMMARY_SHARE = 8


def fit(recent: list[PlacedTurn], budget: int, least: int = 0) -> list[PlacedTurn]:
    """The turns after a cut that advances by half the budget at a time.

    The cut depends on the channel's length alone, so it needs no state. The turn that it falls in
    is kept in brief, since that may be a long one, and even the newest.
    `least` is a cut that was made ahead of its time.
    """
    if not recent:
        return []
    cut, brief = max(_cut(recent[-1].end, budget), least), budget // _SUMMARY_SHARE
    turns = []
    for placed in recent:
        if placed.start >= cut:
            turns.append(placed)
        elif placed.end > cut and (turn := _in_brief(placed.turn, brief)):
            turns.append(replace(placed, turn=turn, whole=False))
    return turns


def has_moved(recent: list[PlacedTurn], budget: int, least: int) -> bool:
    """Whether the newest turn has made the cut advance."""
    return bool(recent) and _cut(recent[-1].end, budget) > max(
        _cut(recent[-1].start, budget), least
    )


def next_cut(shown: list[PlacedTurn], budget: int) -> int:
    """The one that would come in time, but never past the newest turn's beginning."""
    stride = max(budget // 2, 1)
    return min((shown[0].end // stride + 1) * stride, shown[-1].start)


def _cut(length: int, budget: int) -> int:
    stride, over = max(budget // 2, 1), length - budget
    return 0 if over <= 0 else -(-(over + budget // _SUMMARY_SHARE) // stride) * stride


def _in_brief(turn: Turn, budget: int) -> Turn | None:
    """The ends of its message and answer, as much of them as fits."""
    said, characters = answer(turn.steps), budget * tokens.BYTES_PER_TOKEN
    while characters := characters * 3 // 4:
        message = tokens.shorten(turn.message, characters)
        steps: list[Step] = [Text(tokens.shorten(said, characters))]
        if tokens.of_exchange(message, steps) <= budget:
            return replace(turn, message=message, steps=steps, images=[])
    return None


def aged(steps: list[Step], limit: int) -> list[Step]:
    """With results that are short, and have no images."""
    return without_images(with_results_shortened(steps, limit), GONE)


def with_results_shortened(steps: list[Step], limit: int) -> list[Step]:
    return [
        replace(s, text=tokens.shorten(s.text, limit)) if isinstance(s, Result) else s
        for s in steps
    ]
