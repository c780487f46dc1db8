"""Chooses the history that fits a budget, so that its beginning moves rarely."""

from dataclasses import replace

from zino_common import tokens
from zino_common.ops import PlacedTurn
from zino_common.record import Reasoning, Result, Step, Text, Turn, answer

_SUMMARY_SHARE = 8
_SHORTEST_RESULT = 100


def fit(recent: list[PlacedTurn], budget: int) -> list[Turn]:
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
            steps: list[Step] = [s for s in placed.turn.steps if not isinstance(s, Reasoning)]
            turns.append(replace(placed.turn, steps=steps))
        elif placed.end > cut and (turn := _in_brief(placed.turn, brief)):
            turns.append(turn)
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


def squeeze(turn: Turn, budget: int) -> Turn:
    """The turn with its tools' output shortened until it fits. What the user wrote stays whole."""
    limit, squeezed = budget * tokens.BYTES_PER_TOKEN, turn
    while tokens.of_exchange(turn.message, squeezed.steps) > budget and limit > _SHORTEST_RESULT:
        limit //= 2
        steps = [
            replace(step, text=tokens.shorten(step.text, limit))
            if isinstance(step, Result)
            else step
            for step in turn.steps
        ]
        squeezed = replace(turn, steps=steps)
    return squeezed
