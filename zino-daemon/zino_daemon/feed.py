"""A turn's events, which any number of clients follow, each at its own pace."""

import asyncio
import itertools
from collections.abc import AsyncIterator

from zino_common.api import Answer, Chunk, Thinking, TurnEvent
from zino_common.errors import ZinoError

_MERGE_AT_MOST = 512


class Feed:
    """The turn never waits for a reader. Its size is bounded by the size of the turn's record."""

    def __init__(self) -> None:
        self.outcome: Answer | ZinoError | None = None
        self._events: list[TurnEvent] = []
        self._changed = asyncio.Event()

    def publish(self, event: TurnEvent) -> None:
        self._events.append(event)
        self._changed.set()

    def end(self, outcome: Answer | ZinoError) -> None:
        self.outcome = outcome
        self._changed.set()

    async def follow(self) -> AsyncIterator[TurnEvent]:
        """Every event from the first. Pieces of text that are already waiting come as one."""
        position = 0
        while position < len(self._events) or self.outcome is None:
            if position == len(self._events):
                self._changed.clear()
                await self._changed.wait()
            waiting = self._events[position : position + _MERGE_AT_MOST]
            position += len(waiting)
            for kind, group in itertools.groupby(waiting, type):
                if kind in (Chunk, Thinking):
                    yield kind("".join(event.delta for event in group))  # type: ignore[union-attr]
                else:
                    for event in group:
                        yield event

    def result(self) -> Answer:
        assert self.outcome is not None
        if isinstance(self.outcome, ZinoError):
            raise self.outcome
        return self.outcome
