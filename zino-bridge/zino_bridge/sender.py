"""Sends a stored queue of messages through every outage. Each chat keeps its own order."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from zino_common.errors import clipped

from .retrying import SERVICE_SECONDS, Backoff, described, is_passing
from .service import Block, Button, Service, Trouble
from .settings import Folders
from .splitting import split
from .state import Outgoing

log = logging.getLogger(__name__)

REPEAT = Block("plain", "(Sent again, as it may not have arrived.)")

_TRIES_TO_WARN = 6
_TRIES_TO_GIVE_UP = 9


def headed(heading: str, text: str, kind: Literal["plain", "markdown"] = "markdown") -> list[Block]:
    return [block for block in (Block("plain", heading), Block(kind, text)) if block.text.strip()]


@dataclass
class Line:
    """What all who are on one chat service share."""

    service: Service
    save: Callable[[], None]
    socket: str
    folders: Folders


@dataclass
class _Delay:
    """Of a message that has failed, and will be tried again."""

    backoff: Backoff = field(default_factory=lambda: Backoff(SERVICE_SECONDS))
    until: float = 0
    failures: int = 0
    """Those that the message itself may have caused."""


class Sender:
    def __init__(self, line: Line, queue: list[Outgoing]) -> None:
        self.line = line
        self.service = line.service
        self.save = line.save
        self.queue = queue
        self._filled = asyncio.Event()
        self._delays: dict[str, _Delay] = {}

    def fits(self, blocks: Sequence[Block], buttons: Sequence[Button] = ()) -> bool:
        return self.service.fits([REPEAT, *blocks], buttons)

    def add(self, item: Outgoing) -> None:
        """It is saved before it is sent."""
        self.queue.append(item)
        self._filled.set()

    def say(
        self,
        chat: str,
        text: str,
        kind: Literal["plain", "markdown"] = "plain",
        report_id: str | None = None,
        heading: str = "",
    ) -> None:
        """In as many messages as it takes."""
        if heading and not self.fits(headed(heading, "…" * 100)):
            self.say(chat, heading, report_id=report_id)
            heading = ""
        parts = split(text, lambda part: self.fits(headed(heading, part, kind)))
        for part in parts or [""] * bool(heading):
            self.add(Outgoing(chat, headed(heading, part, kind), report_id=report_id))
            heading = ""

    async def run(self) -> None:
        while True:
            self._filled.clear()
            item, seconds = self._next()
            if item and seconds == 0:
                await self._try(item)
                continue
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._filled.wait(), seconds)

    def _next(self) -> tuple[Outgoing | None, float | None]:
        """Of each chat's first message, the one that is due soonest; and in how many seconds."""
        firsts: dict[str, Outgoing] = {}
        for item in self.queue:
            firsts.setdefault(item.chat, item)
        due = {key: delay.until - time.monotonic() for key, delay in self._delays.items()}
        waits = ((item, max(0, due.get(item.key, 0))) for item in firsts.values())
        return min(waits, key=lambda pair: pair[1], default=(None, None))

    async def _try(self, item: Outgoing) -> None:
        message = problem = None
        delay = self._delays.pop(item.key, None) or _Delay()
        repeated, item.tried = item.tried, True
        self.save()
        try:
            message = await self.send(item, repeated=repeated)
        except Exception as error:
            problem, wait = described(error), getattr(error, "wait", None)
            if isinstance(error, Trouble) and error.unsent:
                item.tried = repeated
                self.save()
            if not await self._gives_up(item, delay, error, problem):
                delay.until = time.monotonic() + delay.backoff.next(wait)
                self._delays[item.key] = delay
                return await self.delayed(item, problem)
            log.warning("a message was not sent: %s", problem)
        self.queue.remove(item)
        return await self.ended(item, message, problem)

    async def _gives_up(self, item: Outgoing, delay: _Delay, error: Exception, why: str) -> bool:
        """A server, or a filter before it, may fail for ever at one text, as if it were down.

        So a message is at fault if a notice gets through both before and after its last tries.
        """
        lost = f"{item.path or 'A message'} was not sent: {why}"
        if is_passing(error):
            return False
        if not isinstance(error, Trouble) or error.lasting:
            if not item.replaces:
                await self._notify(item, lost, "lost")
            return True
        if error.unsent:
            return False
        delay.failures += 1
        if delay.failures == _TRIES_TO_WARN:
            if not await self._notify(item, f"A message is slow to get through: {why}", "slow"):
                delay.failures -= 1
        elif delay.failures == _TRIES_TO_GIVE_UP:
            if await self._notify(item, lost, "lost"):
                return True
            delay.failures = 0
        return False

    async def _notify(self, item: Outgoing, text: str, kind: str) -> bool:
        blocks = [Block("plain", clipped(text, 300))]
        try:
            await self.service.send(item.chat, blocks, [], f"{item.key} {kind}", item.urgent)
        except Trouble:
            return False
        return True

    async def send(self, item: Outgoing, *, repeated: bool) -> str | None:
        """Returns the id of a new message."""
        if item.replaces:
            await self.service.settle(item.chat, item.replaces, item.blocks, item.key)
            return None
        blocks = [REPEAT, *item.blocks] if repeated else item.blocks
        return await self.service.send(item.chat, blocks, item.buttons, item.key, item.urgent)

    async def delayed(self, item: Outgoing, problem: str) -> None:
        """It will be tried again."""

    async def ended(self, item: Outgoing, message: str | None, problem: str | None) -> None:
        """It has left the queue."""
        self.save()
