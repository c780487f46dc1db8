"""Notices a model that goes round in circles."""

from itertools import pairwise

from zino_common.prompt.record import Call, Interjection, Result, Step, Text

REPEATS = 5
LONGEST_CYCLE = 4
REPEATED_CHARACTERS = 600
_STRIDE = 32


class RepeatDetector:
    """Finds a reply that repeats one piece of text. On a CPU, it would go on for half an hour."""

    def __init__(self) -> None:
        self._end = ""

    def feed(self, delta: str) -> int | None:
        """After how much of it that is clear, if it is. One delta may hold many tokens."""
        pieces = range(1, REPEATED_CHARACTERS // REPEATS + 1)
        for at in range(0, len(delta), _STRIDE):
            self._end = end = (self._end + delta[at : at + _STRIDE])[-REPEATED_CHARACTERS:]
            if len(end) == REPEATED_CHARACTERS and any(end.startswith(end[n:]) for n in pieces):
                return at + _STRIDE
        return None


Round = list[tuple[Call, Result]]
"""The calls of one reply, with their results."""


def rounds_in(steps: list[Step]) -> list[Round]:
    """Those since the model last answered."""
    rounds: list[Round] = []
    waiting: dict[str, Call] = {}
    for before, step in pairwise([None, *steps]):
        match step:
            case Call():
                rounds += [] if waiting else [[]]
                waiting[step.call_id] = step
            case Result():
                rounds[-1].append((waiting.pop(step.call_id), step))
            case Interjection() if isinstance(before, Text):
                rounds.clear()
    return rounds


def stuck(rounds: list[Round]) -> bool:
    """Whether the same calls, or the same few in turn, keep getting the same results."""
    seen = [
        [(call.name, call.arguments, result.text) for call, result in each]
        for each in rounds[-LONGEST_CYCLE * REPEATS :]
    ]
    cycles = range(1, len(seen) // REPEATS + 1)
    return any(seen[-n * REPEATS :] == seen[-n:] * REPEATS for n in cycles)
