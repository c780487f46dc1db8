"""Chooses what a prompt shows of its channel's past and of the memories.

A server reads again all that follows the first change to a prompt. So the prompt only grows until
it is full, and then all that makes room is done at once.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from zino_common import api, ops
from zino_common.config.templates import Say
from zino_common.prompt import tokens
from zino_common.prompt.attachments import subject_of
from zino_common.wire.operation import Nothing
from zino_common.wire.peer import Request

from . import history, recall
from .history import History, Past
from .summariser import Summariser

FULL = 0.85
"""The share of the window that a prompt may take."""
_USUAL_TURN = 32
"""The part of the window that a turn can take without cutting history for its own sake."""
_MOST_EXTRA = 8192
"""Tokens: of memories, and of history beyond its share. In a large window they cost money."""


@dataclass
class Earlier:
    past: Past = field(default_factory=Past)
    given: list[list[api.Match]] = field(default_factory=lambda: [[]])
    """The memories of the newest turns, as many as still have theirs, and of the turn in hand."""
    since: int = 0
    """The token at which those turns begin."""


@dataclass
class Chooser:
    request: Request
    wanted: ops.BuildContext
    placement: str
    say: Say
    summariser: Summariser
    size_of: Callable[[Past], int]
    """As it is shown, with what goes before each message."""

    async def choose(self, prefetched: ops.Prefetched | None, current: int) -> Earlier:
        """`current` is the size of the turn in hand."""
        wanted, window = self.wanted, self.wanted.context_tokens
        view = prefetched.view if prefetched else await self.request.call(ops.VIEW, Nothing())
        examples = wanted.example_tokens + sum(map(tokens.in_prompt, wanted.examples))
        taken = wanted.system_tokens + examples
        # Not from this turn's size, or the history would begin elsewhere in each prompt.
        most = int(window * FULL) - taken - recall.budget(window) - window // _USUAL_TURN
        share = int(window * history.SHARES[view.history]) - examples
        stored = History(
            self.request, self.summariser, view, share, lambda p: self.size_of(p) <= most
        )
        past = await stored.read(prefetched)

        memories = await self._relevant(past, prefetched)
        records = [wanted.turn, *(placed.turn for placed in past.turns)]
        keeps = self.placement == "message" and not past.moved
        since = max(record.recalled_since for record in records) if keeps else past.end
        keeping = [placed for placed in past.turns if placed.start >= since]
        given = [*await recall.again(self.request, keeping, window), memories]

        recalled = sum(map(tokens.estimate, recall.as_blocks(given, self.say)))
        room = min(int(wanted.usable_tokens * FULL) - taken - current, share + _MOST_EXTRA)
        if self.size_of(past) + recalled <= room and recalled <= _MOST_EXTRA:
            return Earlier(past, given, since)
        if (shorter := await stored.with_room(past)).start != past.start:
            memories = await self._relevant(shorter, None)
        return Earlier(shorter, [memories], past.end)

    async def trimmed(self, earlier: Earlier, room: int) -> Earlier:
        """For one request only, whose turn needs the room."""
        past = earlier.past.trimmed(room - recall.budget(self.wanted.context_tokens))
        return Earlier(past, [await self._relevant(past, None)], earlier.past.end)

    async def _relevant(self, past: Past, prefetched: ops.Prefetched | None) -> list[api.Match]:
        if self.placement == "off":
            return []
        subject, window = subject_of(self.wanted.turn.message), self.wanted.context_tokens
        return await recall.relevant(self.request, subject, past.start, window, prefetched)
