"""Has the utility model summarise. A turn never fails for want of a summary."""

import logging
import time
from functools import partial

from zino_common import ops
from zino_common.config.templates import Wording
from zino_common.errors import ZinoError
from zino_common.prompt import evidence, tokens
from zino_common.prompt.record import Turn
from zino_common.service import utility
from zino_common.wire.peer import Request

from . import details

log = logging.getLogger(__name__)

MAX_BATCHES = 4
PAUSE_SECONDS = 300
"""After a failure, so that each turn of that channel doesn't wait for another."""
_MOST_SENTENCES = 200
_NOTHING = "(Nothing to keep.)"
"""An empty summary is one that awaits rewriting."""

_paused_until: dict[tuple[str, str | None], float] = {}


class NoSummary(Exception):
    pass


class Summariser:
    def __init__(self, request: Request, wording: Wording, *, dry: bool) -> None:
        self.dry = dry
        self._request = request
        self._wording = wording

    async def of_turns(self, turns: list[Turn], longest: int) -> str:
        if not (await self._reader()).is_small:
            return await self.of([utility.transcript(t.message, t.steps) for t in turns], longest)
        sentences = []
        for turn in turns:
            sentences += [f"User: {each}" for each in evidence.statements(turn)]
            sentences += [f"Found: {each}" for each in evidence.sentences(evidence.finding(turn))]
        # Given only questions, it answers them from its own head.
        pieces = [utility.without_guesses(turn) for turn in turns if evidence.tells(turn)]
        if not pieces:
            return _NOTHING
        return await self._completed(pieces, sentences, longest, longest * 5 // 4)

    async def of_summaries(self, texts: list[str], longest: int) -> str:
        if not (await self._reader()).is_small:
            return await self.of(texts, longest)
        return await self._completed(texts, "\n".join(texts).splitlines(), longest, longest * 2)

    async def _completed(
        self, pieces: list[str], sentences: list[str], longest: int, room: int
    ) -> str:
        said = await self.of(pieces, longest, compact=True)
        if self.dry:
            return said
        source = "\n".join([*pieces, *sentences])
        return details.completed(said, source, sentences[-_MOST_SENTENCES:], room) or _NOTHING

    async def _reader(self) -> utility.Reader:
        try:
            return await utility.reader(self._request)
        except ZinoError as error:
            raise NoSummary(error.message) from None

    async def of(self, pieces: list[str], longest: int, *, compact: bool = False) -> str:
        """In at most `longest` tokens."""
        if self.dry:
            return "[A summary would be written here.]"
        ticket, now = self._request.ticket, time.monotonic()
        for key in [key for key, until in _paused_until.items() if until < now]:
            del _paused_until[key]
        if (key := (ticket.owner, ticket.channel or ticket.turn_id)) in _paused_until:
            raise NoSummary("summarising has just failed here; try again in five minutes")
        try:
            batches = _batches(pieces, (await utility.reader(self._request)).room)
            once = partial(self._once, longest=longest, compact=compact)
            texts = [await once(batch) for batch in batches]
            return texts[0] if len(texts) == 1 else await once("\n\n".join(texts))
        except ZinoError as error:
            log.warning("going on without a summary: %s", error.code)
            _paused_until[key] = now + PAUSE_SECONDS
            raise NoSummary(error.message) from None

    async def _once(self, text: str, *, longest: int, compact: bool) -> str:
        say = self._wording.of(self._request.ticket.agent, compact=compact)
        instruction = say("summarise", words=str(max(longest * 2 // 5, 10)))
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
