"""Chooses the history that fits a budget, so that its beginning moves rarely."""

from dataclasses import replace

from zino_common.ops import PlacedTurn
from zino_common.prompt import tokens
from zino_common.prompt.image_budget import GONE, without_images
from zino_common.prompt.record import Result, Step, Text, Turn, answer

_SUMMARY_SHARE = 8


def fit(recent: list[PlacedTurn], budget: int) -> list[PlacedTurn]:
    """The turns after a cut that advances by half the budget at a time.

    The cut depends on the channel's length alone, so it needs no state. The turn that it falls in
    is kept in brief, since that may be a long one, and even the newest.
    """
    if not recent:
        return []
    length, brief = recent[-1].end, budget // _SUMMARY_SHARE
    stride = max(budget // 2, 1)
    cut = 0 if length <= budget else -(-(length - budget + brief) // stride) * stride
    turns = []
    for placed in recent:
        if placed.start >= cut:
            turns.append(placed)
        elif placed.end > cut and (turn := _in_brief(placed.turn, brief)):
            turns.append(replace(placed, turn=turn, whole=False))
    return turns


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
