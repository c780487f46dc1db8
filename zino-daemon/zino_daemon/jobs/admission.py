"""Submits a job's turn. Nobody is there to try again later, so it waits while ZINO is busy."""

import asyncio
from collections import defaultdict
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError

from ..journal import Entry

if TYPE_CHECKING:
    from ..turn.state import OpenTurn
    from ..turn.turns import Turns

_PAUSE_SECONDS = 0.1


class Admission:
    def __init__(self, turns: "Turns") -> None:
        self.has_seen = turns.has_seen
        self._turns = turns
        self._queues = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def submit(self, entry: Entry) -> "OpenTurn":
        if turn := self._try(entry):
            return turn
        async with self._queues[entry.ticket.user]:  # Only the first in line keeps asking.
            while not (turn := self._try(entry)):
                await asyncio.sleep(_PAUSE_SECONDS)
            return turn

    def _try(self, entry: Entry) -> "OpenTurn | None":
        try:
            return self._turns.submit(entry)
        except ZinoError as error:
            if error.code != "busy":
                raise
            return None
