"""All open turns: each is admitted once for a request id, and outlasts a stop of the daemon."""

import asyncio
import contextlib
import logging
import time
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextvars import Context
from dataclasses import replace
from functools import partial

from zino_common.api import Answer
from zino_common.errors import ZinoError
from zino_common.forgetting.phrase import Phrase
from zino_common.service import logs

from ..authority import Authority
from ..entry import Entry
from ..forwards import Forwards
from ..history import History
from ..journal import Journal, Outcome
from ..services.registry import Services
from . import calls
from .mail import Mail
from .pipeline import Pipeline
from .queue import TurnQueue
from .recovery import LastTurns, Orphans
from .state import OpenTurn, State

log = logging.getLogger(__name__)

_ALL_USERS = 4
"""Together they may have so many times one user's open turns."""
_BUSY_PAUSE = 0.1
_STOP_SECONDS = 2
DRAIN_SECONDS = 8
"""How long a stop waits for what no client could come back for."""
_RETURN_SECONDS = 30
"""How long a resumed turn counts on its client's return."""


def stopping_error() -> ZinoError:
    advice = "a turn with a channel or a request_id goes on when it is back"
    return ZinoError("stopping", f"zino-daemon is stopping; {advice}")


class Turns:
    def __init__(
        self, services: Services, journal: Journal, authority: Authority, history: History
    ) -> None:
        self.open: dict[OpenTurn, asyncio.Task[None]] = {}
        self.queue = TurnQueue(services, history)
        self.mail = Mail(journal.database)
        self.last = LastTurns(journal)
        self.own_tools: dict[str, calls.OwnTool] = {"ask_user": calls.ask_user}
        """Those that the daemon runs itself, since they are about its users."""
        self.after_end: Callable[[Entry], Awaitable[str | None]] | None = None
        """Before a turn's client hears of its end. Returns a new name that its channel has got."""
        self.forwards = Forwards()
        self._services = services
        self._journal = journal
        self._approvals = authority.approvals
        self._backlog = history.backlog
        self._orphans = Orphans(journal, authority.approvals)
        own = (self.queue, self._orphans, self.last, self.own_tools)
        self._pipeline = Pipeline(services, journal, authority, history, *own)
        self._new_turn = partial(OpenTurn, services, journal, authority.approvals, self.mail)
        self._by_request: dict[tuple[str, str | None], OpenTurn] = {}
        self._per_user = Counter[tuple[str, bool]]()
        """Children are counted apart, so that a full queue doesn't fail the turns that run."""
        self._waiting = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._stopping = False
        self._forgetting: dict[Phrase, Callable[[Entry], bool]] = {}

    def submit(
        self, entry: Entry, parent: OpenTurn | None = None, rejoins: str | None = None
    ) -> OpenTurn:
        if earlier := self._by_request.get((entry.ticket.user, entry.request_id)):
            if earlier.entry.approvals == "none":
                earlier.entry.approvals = entry.approvals
            if earlier.returned:
                earlier.returned.set()
            return earlier
        if self._stopping:
            raise stopping_error()
        if not (rejoins or entry.resumptions) and (problem := self._refusal(entry)):
            raise ZinoError("busy", f"{problem}; try again later")
        turn = self._start(entry, parent)
        turn.rejoins = rejoins
        return turn

    async def submit_when_free(self, entry: Entry) -> OpenTurn:
        """For a job's turn, as nobody is there to try again later."""
        if self._refusal(entry):
            async with self._waiting[entry.ticket.user]:  # Only the first in line keeps asking.
                while self._refusal(entry):
                    await asyncio.sleep(_BUSY_PAUSE)
        return self.submit(entry)

    def _refusal(self, entry: Entry) -> str | None:
        most, own = self._services.settings.limits.open_turns, self._per_user[_counted_as(entry)]
        if (entry.ticket.user, entry.request_id) in self._by_request:
            return None
        if own >= most:
            return f"you have {most} turns open"
        # The fuller the queue, the fewer each may have in it, so a newcomer still gets in.
        if entry.ticket.parent_turn_id is None and own >= most * _ALL_USERS - len(self.open):
            return f"ZINO has {len(self.open)} turns open, and {own} of them are yours"
        return None

    async def has_seen(self, entry: Entry) -> bool:
        """Whether its request id belongs to an earlier turn."""
        running = (entry.ticket.user, entry.request_id) in self._by_request
        return running or await self._journal.outcome(entry) is not None

    def abandon(self, turn: OpenTurn) -> None:
        """Its client has gone."""
        entry = turn.entry
        if entry.approvals == "client":
            entry.approvals = "none"
            self._approvals.give_up(entry.record.turn_id)
        if entry.ticket.channel is None and (entry.request_id is None or entry.transient):
            turn.cancel()

    def held(self) -> list[Entry]:
        """Every turn that the journal has."""
        running = (turn.entry for turn in self.open)
        entries = [*running, *self._orphans.all(), *self._backlog.all(), *self.last.all()]
        return list({id(entry): entry for entry in entries}.values())

    @contextlib.asynccontextmanager
    async def forgetting(
        self, phrase: Phrase, concerns: Callable[[Entry], bool]
    ) -> AsyncIterator[None]:
        """Keeps it out of the turns that are held or begin, while the block erases it elsewhere.

        Their prompts are then built anew, from what is left.
        """
        self._forgetting[phrase] = concerns
        try:
            changed = [e for e in self.held() if concerns(e) and self._forget(e, [phrase])]
            await asyncio.gather(*map(self._journal.rewrite, changed))
            for turn in (turn for turn in self.open if concerns(turn.entry)):
                turn.feed.redact(phrase)
            yield
        finally:
            del self._forgetting[phrase]
            for turn in self.open:
                turn.entry.has_stale_prompt |= concerns(turn.entry)

    def _forget(self, entry: Entry, phrases: list[Phrase]) -> bool:
        """Whether that has changed it."""
        entry.forgotten += tuple(phrases)
        return any([entry.clean_record(), self._approvals.redact(entry)])

    async def recover(self) -> None:
        """Take up what an earlier daemon left."""
        await self.mail.load()
        for entry in await self._orphans.gather(self._backlog, self.last):
            turn = self._start(entry)
            turn.returned = asyncio.Event()
            turn.cancelled = entry.record.stop_reason == "cancelled"
            asyncio.get_running_loop().call_later(_RETURN_SECONDS, self._miss_client, turn)

    def _miss_client(self, turn: OpenTurn) -> None:
        if turn in self.open and turn.returned and not turn.returned.is_set():
            self.abandon(turn)

    def holds_up_a_stop(self, seconds: float) -> bool:
        """After so long. A client without a request id could not come back for its answer."""
        if seconds < _STOP_SECONDS:
            return bool(self.open)
        return any(turn.entry.request_id is None for turn in self.open)

    async def stop(self) -> None:
        """Turns that are still open stay in the journal, for the next daemon."""
        self._stopping, left = True, list(self.open)
        for turn, task in self.open.items():
            if not turn.entry.ended:
                turn.feed.end(stopping_error())
                task.cancel()
        if self.open:
            await asyncio.wait(self.open.values(), timeout=_STOP_SECONDS)
        for task in self.open.values():
            task.cancel()
        left = [turn for turn in left if not turn.entry.ended]
        for turn in left:
            turn.entry.paused = True
        saves = (turn.save() for turn in left)
        await asyncio.gather(*saves, *self.open.values(), return_exceptions=True)

    def _start(self, entry: Entry, parent: OpenTurn | None = None) -> OpenTurn:
        phrases = [phrase for phrase, concerns in self._forgetting.items() if concerns(entry)]
        if phrases := phrases + list(parent.entry.forgotten if parent else ()):
            self._forget(entry, phrases)
        turn = self._new_turn(entry, parent, self.submit)
        self.open[turn] = asyncio.create_task(self._run(turn), context=Context())
        self._per_user[_counted_as(entry)] += 1
        if entry.request_id:
            self._by_request[entry.ticket.user, entry.request_id] = turn
        return turn

    async def _run(self, turn: OpenTurn) -> None:
        entry, began = turn.entry, time.monotonic()
        logs.ticket.set(entry.ticket)
        outcome: Outcome = stopping_error()
        try:
            outcome = await self._pipeline.run(turn)
            renamed = await self.after_end(entry) if self.after_end and entry.ended else None
            renamed = renamed or (entry.ticket.channel if turn.is_forwarded else None)
            if isinstance(outcome, Answer) and renamed:
                outcome = replace(outcome, renamed_to=renamed)
        except Exception as error:
            outcome = logs.explained(error, "the turn")
        finally:
            turn.move_to(State.ENDED)
            del self.open[turn]
            self._per_user[_counted_as(entry)] -= 1
            self._by_request.pop((entry.ticket.user, entry.request_id), None)
            turn.feed.end(outcome)
        if isinstance(outcome, ZinoError):
            log.warning("turn %s failed: %s", entry.record.turn_id, outcome.code)
        else:
            seconds = time.monotonic() - began
            log.info("turn %s ended in %.1f s: %s", outcome.turn_id, seconds, outcome.stop_reason)


def _counted_as(entry: Entry) -> tuple[str, bool]:
    return entry.ticket.user, entry.ticket.parent_turn_id is None
