"""Sends a stored queue of messages in order, through every outage."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from .retrying import SERVICE_SECONDS, Backoff, described, is_passing
from .service import Block, Button, Service, Trouble
from .settings import Folders
from .splitting import split
from .state import Outgoing

log = logging.getLogger(__name__)

REPEAT = Block("plain", "(Sent again, as it may not have arrived.)")


def headed(heading: str, text: str, kind: Literal["plain", "markdown"] = "markdown") -> list[Block]:
    return [block for block in (Block("plain", heading), Block(kind, text)) if block.text.strip()]


@dataclass
class Line:
    """What all who are on one chat service share."""

    service: Service
    save: Callable[[], None]
    is_deaf: Callable[[], bool]
    socket: str
    folders: Folders


class Sender:
    def __init__(self, line: Line, queue: list[Outgoing]) -> None:
        self.line = line
        self.service = line.service
        self.save = line.save
        self.queue = queue
        self._filled = asyncio.Event()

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
        parts = split(text, lambda part: self.fits(headed(heading, part, kind)))
        for part in parts or [""] * bool(heading):
            self.add(Outgoing(chat, headed(heading, part, kind), report_id=report_id))
            heading = ""

    async def run(self) -> None:
        while True:
            while self.queue:
                await self._deliver(self.queue[0])
            self._filled.clear()
            await self._filled.wait()

    async def _deliver(self, item: Outgoing) -> None:
        backoff, message, problem = Backoff(SERVICE_SECONDS), None, None
        while True:
            repeated, item.tried = item.tried, True
            self.save()
            try:
                message = await self.send(item, repeated=repeated)
                break
            except Exception as error:
                if not self._may_pass(error):
                    log.warning("a message was not sent: %s", problem := described(error))
                    break
                if isinstance(error, Trouble) and (error.wait or error.unsent or error.lasting):
                    item.tried = repeated
                    self.save()
                await self.delayed(item, str(error))
                await backoff.wait(getattr(error, "wait", None))
        self.queue.remove(item)
        await self.ended(item, message, problem)

    def _may_pass(self, error: Exception) -> bool:
        if isinstance(error, Trouble):  # With a revoked token, no message is itself at fault.
            return not error.lasting or self.line.is_deaf()
        return is_passing(error)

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
