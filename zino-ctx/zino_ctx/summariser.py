"""Has the utility model summarise. A turn never fails for want of a summary."""

import logging
import time

from zino_common import ops
from zino_common.config.templates import Say
from zino_common.errors import ZinoError
from zino_common.prompt import tokens
from zino_common.service import utility
from zino_common.wire.peer import Request

log = logging.getLogger(__name__)

MAX_BATCHES = 4
PAUSE_SECONDS = 300
"""After a failure, so that each turn of that channel doesn't wait for another."""

_paused_until: dict[tuple[str, str | None], float] = {}


class NoSummary(Exception):
    pass


class Summariser:
    def __init__(self, request: Request, say: Say, *, dry: bool) -> None:
        self.dry = dry
        self._request = request
        self._say = say

    async def of(self, pieces: list[str], longest: int) -> str:
        """In at most `longest` tokens."""
        if self.dry:
            return "[A summary would be written here.]"
        ticket, now = self._request.ticket, time.monotonic()
        for key in [key for key, until in _paused_until.items() if until < now]:
            del _paused_until[key]
        if (key := (ticket.owner, ticket.channel or ticket.turn_id)) in _paused_until:
            raise NoSummary("summarising has just failed here; try again in five minutes")
        try:
            batches = _batches(pieces, await utility.room(self._request))
            texts = [await self._once(batch, longest) for batch in batches]
            return texts[0] if len(texts) == 1 else await self._once("\n\n".join(texts), longest)
        except ZinoError as error:
            log.warning("going on without a summary: %s", error.code)
            _paused_until[key] = now + PAUSE_SECONDS
            raise NoSummary(error.message) from None

    async def _once(self, text: str, longest: int) -> str:
        instruction = self._say("summarise", words=str(max(longest // 2, 10)))
        task = ops.Complete(instruction, text, longest)
        if summary := await self._request.call(ops.COMPLETE, task):
            return summary
        raise ZinoError("model_error", "the summary is empty")


def _batches(pieces: list[str], room: int) -> list[str]:
    """If they are too much for a few calls, each piece gives up its middle."""
    too_much = sum(map(tokens.estimate, pieces)) > room * MAX_BATCHES
    longest = room * MAX_BATCHES // len(pieces) if too_much else room
    batches: list[list[str]] = [[]]
    size = 0
    for piece in (tokens.clip(piece, min(longest, room)) for piece in pieces):
        if (size := size + tokens.estimate(piece) + 1) > room and batches[-1]:
            batches.append([])
            size = tokens.estimate(piece)
        batches[-1].append(piece)
    return ["\n\n".join(batch) for batch in batches]
