"""Notices a model that goes round in circles."""

from zino_common.record import Call, Result

REPEATS = 5
LONGEST_CYCLE = 4
RUNAWAY_CHARACTERS = 600


class Runaway:
    """A reply that repeats one piece of text. On a CPU, it would go on for half an hour."""

    def __init__(self) -> None:
        self._end = ""

    def feed(self, delta: str) -> bool:
        self._end = end = (self._end + delta)[-RUNAWAY_CHARACTERS:]
        pieces = range(1, RUNAWAY_CHARACTERS // REPEATS + 1)
        return len(end) == RUNAWAY_CHARACTERS and any(end.startswith(end[n:]) for n in pieces)


class Repetition:
    def __init__(self) -> None:
        self._rounds: list[int] = []

    def add(self, calls: list[Call], results: list[Result]) -> None:
        seen = [
            (c.name, sorted(map(repr, c.arguments.items())), r.text)
            for c, r in zip(calls, results, strict=True)
        ]
        self._rounds.append(hash(repr(seen)))

    @property
    def stuck(self) -> bool:
        """Whether the same calls, or the same few in turn, keep getting the same results."""
        rounds = self._rounds
        cycles = range(1, min(LONGEST_CYCLE, len(rounds) // REPEATS) + 1)
        return any(rounds[-n * REPEATS :] == rounds[-n:] * REPEATS for n in cycles)
