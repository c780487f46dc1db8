"""A turn's events, which any number of clients follow, each at its own pace."""

import asyncio
import itertools
from collections.abc import AsyncIterator
from dataclasses import dataclass

from zino_common.api import Answer, Chunk, Thinking, ToolCall, ToolCancel, TurnEvent
from zino_common.errors import ZinoError

_MERGE_AT_MOST = 512

Event = TurnEvent | ToolCall | ToolCancel


@dataclass
class _Addressed:
    reader: object
    event: ToolCall | ToolCancel


class Feed:
    """The turn never waits for a reader. Its size is bounded by the size of the turn's record."""

    def __init__(self) -> None:
        self.outcome: Answer | ZinoError | None = None
        self._events: list[TurnEvent | _Addressed] = []
        self._changed = asyncio.Event()

    def publish(self, event: TurnEvent) -> None:
        if self.outcome is None:
            self._events.append(event)
            self._changed.set()

    def publish_to(self, reader: object, event: ToolCall | ToolCancel) -> None:
        if self.outcome is None:
            self._events.append(_Addressed(reader, event))
            self._changed.set()

    def end(self, outcome: Answer | ZinoError) -> None:
        self.outcome = self.outcome or outcome
        self._changed.set()

    async def follow(self, reader: object = None) -> AsyncIterator[Event]:
        """Every event from the first. Pieces of text that are already waiting come as one."""
        async for _, event in self.numbered(0, reader):
            yield event

    async def numbered(
        self, position: int, reader: object = None
    ) -> AsyncIterator[tuple[int, Event]]:
        """The events from a position, each with the position that follows it."""
        position = min(position, len(self._events))
        while position < len(self._events) or self.outcome is None:
            if position == len(self._events):
                self._changed.clear()
                await self._changed.wait()
            waiting = self._events[position : position + _MERGE_AT_MOST]
            for kind, group in itertools.groupby(waiting, type):
                if kind in (Chunk, Thinking):
                    deltas = [event.delta for event in group]  # type: ignore[union-attr]
                    position += len(deltas)
                    yield position, kind("".join(deltas))
                    continue
                for event in group:
                    position += 1
                    if not isinstance(event, _Addressed):
                        yield position, event
                    elif event.reader is reader:
                        yield position, event.event

    def result(self) -> Answer:
        assert self.outcome is not None
        if isinstance(self.outcome, ZinoError):
            raise self.outcome
        return self.outcome
