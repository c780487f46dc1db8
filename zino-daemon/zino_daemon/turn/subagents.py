"""A turn's children. Each is a whole turn, in a channel of its own, that ends with its parent."""

import asyncio
import hashlib
import os
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.prompt.record import CHILD_ARGUMENTS, Call, Turn
from zino_common.roles.role import Role

from ..journal import Entry
from .feed import Feed

if TYPE_CHECKING:
    from .pipeline import RunningTurn
    from .state import OpenTurn
    from .turns import Turns

MAX_DEPTH = 3
MAX_DESCENDANTS = 200
"""Turns, for one message of a user's. Even a model that costs nothing can't chatter past it."""

Outcome = api.Answer | ZinoError


class Children:
    def __init__(self, parent: "RunningTurn", feed: Feed, turns: "Turns") -> None:
        self._ended = False
        self._parent = parent
        self._feed = feed
        self._turns = turns
        self._open: dict[OpenTurn, asyncio.Task[Outcome]] = {}

    def entry(self, name: str, role: Role, message: str, key: str) -> Entry:
        """For the child `name`. Started again with the same `key`, it doesn't run again."""
        parent, record = self._parent.entry, Turn(os.urandom(12).hex(), time.time(), message)
        ticket = replace(
            parent.ticket,
            channel=parent.ticket.channel and below(parent.ticket.channel, name),
            turn_id=record.turn_id,
            parent_turn_id=parent.record.turn_id,
        )
        return Entry(
            ticket,
            record,
            f"\n{parent.record.turn_id}/{key}",  # No client's request id holds a newline.
            model=parent.model,
            mode=parent.mode,
            rules=parent.rules,
            instructions=parent.instructions,
            agent=role.name if role.kind == "agent" else None,
            skill=role.name if role.kind == "skill" else None,
            name=name,
        )

    def start(self, entry: Entry) -> asyncio.Task[Outcome]:
        family = self._parent.root.entry.descendants
        if self._ended:
            raise ZinoError("cancelled", "the turn that would be its parent has ended")
        new = entry.request_id not in family
        if new and len(family) >= MAX_DESCENDANTS:
            raise ZinoError("budget", f"the {MAX_DESCENDANTS} turns that one message may start")
        turn = self._turns.submit(entry, self._parent)
        if new:
            family.append(entry.request_id or "")
        if turn not in self._open:
            self._open[turn] = asyncio.create_task(self._follow(turn))
        return self._open[turn]

    def orphans(self) -> list[Entry]:
        """Those that were running when the daemon last ended."""
        return self._turns.orphans.take(self._parent.entry)

    async def end(self) -> None:
        self._ended = True
        if self._open and not self._turns.stopping:
            for turn in self._open:
                turn.cancel()
            await asyncio.wait(self._open.values())

    async def _follow(self, turn: "OpenTurn") -> Outcome:
        name = turn.entry.name or ""
        async for event in turn.feed.follow():
            if isinstance(event, api.Child):
                self._feed.publish(replace(event, path=[name, *event.path]))
            elif isinstance(event, api.Chunk | api.ToolStart | api.ToolDone):
                self._feed.publish(api.Child([name], turn.entry.record.turn_id, event))
        if self._turns.stopping:
            await asyncio.Event().wait()  # That is no result: the next daemon resumes them both.
        del self._open[turn]
        assert turn.feed.outcome is not None
        return turn.feed.outcome


def report(outcome: Outcome) -> tuple[bool, str]:
    """Whether a child succeeded, and what its parent is told."""
    if isinstance(outcome, ZinoError):
        return False, f"It failed: {outcome}"
    if outcome.stop_reason == "answer":
        return True, outcome.full_text or "It gave no answer."
    return (
        False,
        f"It was stopped ({outcome.limit or outcome.stop_reason}). {outcome.full_text}".strip(),
    )


def call_digest(turn_id: str, call_id: str) -> str:
    """Ends the name of the child that this call starts."""
    return hashlib.sha256(f"{turn_id}/{call_id}".encode()).hexdigest()[:8]


def started_by(turn: api.PastTurn, names: list[str]) -> set[str]:
    """Which of these name a child of the turn's. A user's own channel can look just like one."""
    calls = [step for step in turn.steps if isinstance(step, Call) and not step.problem]
    digests = {call_digest(turn.turn_id, call.call_id) for call in calls}
    named = [
        "@" * (call.name == "teammate") + str(call.arguments.get(key, ""))
        for call in calls
        if (key := CHILD_ARGUMENTS.get(call.name))
    ]
    own = (name for name in names if name and "/" not in name)
    return {name for name in own if name in named or name.rpartition("-")[2] in digests}


def below(channel: str, name: str) -> str:
    if len(channel) > 120:
        channel = f"{channel[:100]}~{hashlib.sha256(channel.encode()).hexdigest()[:16]}"
    return f"{channel}/{name}"
