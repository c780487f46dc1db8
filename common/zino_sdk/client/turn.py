"""A turn as its client has it: what to send, what to show and what to run. No I/O.

A driver sends `request()`, and passes each event to `receive` and the result to `finish`. After
an error it asks `may_rejoin`, and if so connects and begins again.
"""

from __future__ import annotations

import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from zino_common.errors import ZinoError

from .protocol import Fields, typed
from .reconnect import PATIENCE_SECONDS, PAUSE_SECONDS, daemon_left
from .replay import Replay

if TYPE_CHECKING:
    from zino_common import api

    TurnEvent = api.TurnEvent
    WatchEvent = TurnEvent | api.Watching | api.Began | api.Ended
else:  # A name in quotes would start Python's compiler, which takes two milliseconds.
    TurnEvent = WatchEvent = Any

E = TypeVar("E")


class Task(Protocol):
    """A call of a client tool, or an approval, that the client is at work on."""

    def cancel(self) -> object: ...
    def done(self) -> bool: ...


class Subscription(ABC, Generic[E]):
    """A request that is made again after each restart of the daemon, and whose events are E."""

    def __init__(self, op: str, arguments: Fields) -> None:
        self.op = op
        self.arguments = arguments
        self._deadline: float | None = None
        """For the daemon's return. Any event shows that it is back."""
        self._replay = Replay()
        self._tasks: dict[str, Task] = {}

    @property
    def turn_id(self) -> str | None:
        """Known once the daemon has accepted it."""
        return self._replay.turn_id

    def request(self) -> Fields:
        """The arguments to send now."""
        return self.arguments

    @abstractmethod
    def receive(self, message: Fields) -> list[E]:
        """What the front end has yet to see. It may get kinds that only a later release knows."""

    def finish(self, result: Fields) -> list[E]:
        return []

    def may_rejoin(self, error: ZinoError) -> bool:
        self._deadline = self._deadline or time.monotonic() + PATIENCE_SECONDS
        return daemon_left(error) and time.monotonic() < self._deadline

    def cancel_tasks(self) -> None:
        while self._tasks:
            self._tasks.popitem()[1].cancel()


class Turn(Subscription[TurnEvent]):
    """Made by `run`, `start` or `follow`. Set `on_call` to run client tools."""

    answer: api.Answer
    """The `done` event, once it has come. That of `start` has only the `turn_id`."""
    on_call: Callable[[api.ToolCall], Task] | None = None
    on_approval: Callable[[api.Approval], Task] | None = None

    def __init__(self, op: str, arguments: Fields) -> None:
        super().__init__(op, arguments)
        self._began: float | None = None
        self._accepted = False

    @classmethod
    def run(cls, ask: Fields) -> Turn:
        """It needs a request id to be found again by, but one that is made up changes no more."""
        made_up = {"request_id": os.urandom(12).hex(), "transient": True}
        return cls("turn.run", ask if ask.get("request_id") else ask | made_up)

    @classmethod
    def start(cls, ask: Fields) -> Turn:
        made_up = {"request_id": os.urandom(12).hex()}
        return cls("turn.start", ask | made_up if ask.get("request_id") is None else ask)

    @classmethod
    def follow(cls, turn_id: str) -> Turn:
        return cls("turn.follow", {"turn_id": turn_id})

    def request(self) -> Fields:
        self._accepted, now = False, time.monotonic()
        if self._began is None:
            self._began = now
            return self.arguments
        again: Fields = {}
        if self.op == "turn.run" and self.turn_id:
            again["rejoin"] = self.turn_id
        elif self.arguments.get("attachments"):
            # They aren't sent twice, as a pipe can't be. If they got there, so did the turn.
            again["rejoin"] = "that had the attachments"
        if seconds := self.arguments.get("timeout"):
            again["timeout"] = max(seconds - (now - self._began), PAUSE_SECONDS)
        return self.arguments | again

    def receive(self, message: Fields) -> list[api.TurnEvent]:
        self._deadline = None
        event: api.TurnEvent | api.ToolCall | api.ToolCancel = typed(message)
        match event.type:
            case "tool_call":
                self._begin(event.handle, self.on_call, event)
                return []
            case "tool_cancel":
                self._cancel(event.handle)
                return []
            case "approval":
                self._begin(event.approval_id, self.on_approval, event)
            case "decided":
                self._cancel(event.approval_id)
            case "accepted":
                self._accepted = True
        return self._replay.unseen(event)

    def finish(self, result: Fields) -> list[api.TurnEvent]:
        self.answer, rest = typed(result | {"type": "done"}), []
        if not self._accepted and "full_text" in result:
            # A follower of a turn that has ended is sent nothing but its result.
            self._replay.begin(self.answer.turn_id, ended=True)
            rest = self._replay.text(self.answer.full_text)
        return rest + self._replay.retract()

    def _begin(self, key: str, start: Callable[[E], Task] | None, event: E) -> None:
        """An approval comes again after a restart, and may still be with the user."""
        self._tasks = {known: task for known, task in self._tasks.items() if not task.done()}
        if start and key not in self._tasks:
            self._tasks[key] = start(event)

    def _cancel(self, key: str) -> None:
        if key in self._tasks:
            self._tasks.pop(key).cancel()


class Watch(Subscription[WatchEvent]):
    """Each turn in a channel. After a restart, the one in hand is told again from its beginning."""

    def __init__(self, channel_id: str, user: str | None) -> None:
        super().__init__("channel.watch", {"channel_id": channel_id, "user": user})
        self._watching = False
        self._current: str | None = None

    def receive(self, message: Fields) -> list[WatchEvent]:
        self._deadline = None
        event: WatchEvent = typed(message)
        match event.type:
            case "watching":
                again, self._watching = self._watching, True
                return [] if again else [event]
            case "began":
                if event.turn_id == self._current:
                    return []
                self._replay, self._current = Replay(), event.turn_id
                return [event]
            case "ended":
                resumes = event.error and event.error["code"] == "stopping"
                return [] if resumes else [*self._replay.retract(), event]
        return [*self._replay.unseen(event)]
