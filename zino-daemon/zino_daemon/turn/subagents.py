"""A turn's children. Each is a whole turn, in a channel of its own, that ends with its parent."""

import asyncio
import os
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.prompt.record import Turn
from zino_common.roles.children import channel_below

from ..entry import Entry
from ..journal import Outcome
from .feed import Feed

MAX_DESCENDANTS = 200
"""Turns, for one message of a user's. Even a model that costs nothing can't chatter past it."""


class ChildTurn(Protocol):
    entry: Entry
    feed: Feed

    def cancel(self) -> None: ...


class Children:
    def __init__(
        self, parent: Entry, root: Entry, feed: Feed, submit: Callable[[Entry], ChildTurn]
    ) -> None:
        self._parent = parent
        self._family = root.descendants
        self._feed = feed
        self._submit = submit
        self._open: dict[ChildTurn, asyncio.Task[Outcome]] = {}
        self._ended = False

    def entry(self, child: ops.Child, key: str) -> Entry:
        """Started again with the same `key`, it doesn't run again."""
        parent, record = self._parent, Turn(os.urandom(12).hex(), time.time(), child.message)
        ticket = replace(
            parent.ticket,
            channel=parent.ticket.channel and channel_below(parent.ticket.channel, child.name),
            turn_id=record.turn_id,
            parent_turn_id=parent.record.turn_id,
        )
        return Entry(
            ticket,
            record,
            self._request_id(key),
            model=parent.model,
            mode=parent.mode,
            rules=parent.rules,
            instructions=parent.instructions,
            agent=child.role.name if child.role.kind == "agent" else None,
            skill=child.role.name if child.role.kind == "skill" else None,
            name=child.name,
        )

    def has_begun(self, key: str) -> bool:
        return self._request_id(key) in self._family

    def _request_id(self, key: str) -> str:
        return f"\n{self._parent.record.turn_id}/{key}"  # No client's holds a newline.

    def start(self, entry: Entry) -> asyncio.Task[Outcome]:
        if self._ended:
            raise ZinoError("cancelled", "the turn that would be its parent has ended")
        new = entry.request_id not in self._family
        if new and len(self._family) >= MAX_DESCENDANTS:
            raise ZinoError("budget", f"the {MAX_DESCENDANTS} turns that one message may start")
        turn = self._submit(entry)
        if new:
            self._family.append(entry.request_id or "")
        if turn not in self._open:
            self._open[turn] = asyncio.create_task(self._follow(turn))
        return self._open[turn]

    async def end(self) -> None:
        self._ended = True
        for turn in self._open:
            turn.cancel()
        if self._open:
            await asyncio.wait(self._open.values())

    async def _follow(self, turn: ChildTurn) -> Outcome:
        name = turn.entry.name or ""
        async for event in turn.feed.follow():
            if isinstance(event, api.Child):
                self._feed.publish(replace(event, path=[name, *event.path]))
            elif isinstance(event, api.Chunk | api.ToolStart | api.ToolDone):
                self._feed.publish(api.Child([name], turn.entry.record.turn_id, event))
        assert turn.feed.outcome is not None
        if isinstance(turn.feed.outcome, ZinoError) and turn.feed.outcome.code == "stopping":
            await asyncio.Event().wait()  # That is no result: the next daemon resumes them both.
        del self._open[turn]
        return turn.feed.outcome


def report(outcome: Outcome) -> tuple[bool, str]:
    """Whether a child succeeded, and what its parent is told."""
    if isinstance(outcome, ZinoError):
        return False, f"It failed: {outcome}"
    if outcome.stop_reason == "answer":
        return True, outcome.full_text or "It gave no answer."
    why = outcome.limit or outcome.stop_reason
    return False, f"It was stopped ({why}). {outcome.full_text}".strip()
