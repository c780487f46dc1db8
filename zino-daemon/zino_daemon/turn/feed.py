"""A turn's events, which any number of clients follow, each at its own pace."""

import asyncio
import itertools
from collections.abc import AsyncIterator
from dataclasses import dataclass
from os.path import commonprefix
from typing import TypeVar

from zino_common import ops
from zino_common.api import Answer, Child, Chunk, Retract, Thinking, ToolCall, ToolCancel, TurnEvent
from zino_common.errors import ZinoError
from zino_common.forgetting.phrase import Phrase
from zino_common.prompt.record import Reasoning, Step, Text

T = TypeVar("T")

_MERGE_AT_MOST = 512
_WORDS = ("delta", "description", "arguments", "output", "title", "detail", "message")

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

    def redact(self, phrase: Phrase) -> None:
        """For those who follow later. Each event keeps its position."""
        position = 0
        for kind, group in itertools.groupby(self._events[:], type):
            events = list(group)
            if kind in (Chunk, Thinking):
                pieces = [event.delta for event in events]  # type: ignore[union-attr]
                events = list(map(kind, phrase.erased_across(pieces)))
            self._events[position : position + len(events)] = [_redacted(e, phrase) for e in events]
            position += len(events)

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


def _redacted(event: T, phrase: Phrase) -> T:
    """A call that a client is to run stays as it is."""
    if isinstance(event, _Addressed):
        return event
    fields = {name: phrase.erased_from(v) for name, v in vars(event).items() if name in _WORDS}
    if isinstance(event, Child):
        fields["event"] = _redacted(event.event, phrase)
    return type(event)(**vars(event) | fields)


class StreamedReply:
    """What clients have seen of the reply in hand, so that a retry doesn't show it twice."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._thought: list[str] = []
        self._text: list[str] = []
        self._earlier = ""
        """What attempts that broke off have shown, while this one keeps to it."""
        self._matched = 0

    def begin(self) -> None:
        """An attempt, which voids any before it."""
        self._earlier = self._earlier or "".join(self._text)
        self._thought, self._text, self._matched = [], [], 0

    def add(self, event: ops.AgentEvent) -> None:
        match event:
            case ops.Begun():
                self.begin()
            case Thinking(delta):
                self._thought.append(delta)
                self._feed.publish(event)
            case Chunk(delta):
                self._text.append(delta)
                if fresh := self._unseen(delta) if self._earlier else delta:
                    self._feed.publish(Chunk(fresh))

    def _unseen(self, delta: str) -> str:
        expected = self._earlier[self._matched : self._matched + len(delta)]
        same = len(commonprefix([expected, delta]))
        self._matched += same
        if self._matched == len(self._earlier):
            self._earlier = ""
        elif same < len(delta):
            return self._retract() + delta[same:]
        return delta[same:]

    def _retract(self) -> str:
        """Take back the earlier text from the line that differs. Returns that line's good part."""
        earlier, self._earlier = self._earlier, ""
        line = earlier.rfind("\n", 0, self._matched) + 1
        self._feed.publish(Retract(len(earlier) - line))
        return earlier[line : self._matched]

    def take(self) -> list[Step]:
        """The reply has ended: its steps, as far as they were shown."""
        if self._earlier and (kept := self._retract()):
            self._feed.publish(Chunk(kept))
        steps = Reasoning("".join(self._thought)), Text("".join(self._text))
        self._thought, self._text = [], []
        return [step for step in steps if step.text]
