"""Every turn from acceptance to its end: in order within a channel, and once for a request id."""

import asyncio
import contextlib
import logging
import time
import weakref
from collections import Counter
from collections.abc import AsyncIterator
from contextvars import Context

from zino_common import api
from zino_common.errors import ZinoError
from zino_common.fair_semaphore import FairSemaphore
from zino_common.prompt.record import Interjection, Step, Text, answer, warning_in
from zino_common.service import logs
from zino_common.wire.operation import Ticket

from ..authority.reach import Reach
from ..journal import Entry
from ..orphans import Orphans
from ..parts import Parts
from ..sweeper import Sweeper
from ..watchers import Watchers
from .last_turns import LastTurns
from .pipeline import RunningTurn
from .state import OpenTurn

log = logging.getLogger(__name__)

_ALL_USERS = 4
"""Together they may have so many times one user's open turns."""
_STOP_SECONDS = 2
DRAIN_SECONDS = 8
"""How long a stop waits for what no client could come back for."""
_RETURN_SECONDS = 30
"""How long a resumed turn counts on its client's return."""


def stopping_error() -> ZinoError:
    advice = "a turn with a channel or a request_id goes on when it is back"
    return ZinoError("stopping", f"zino-daemon is stopping; {advice}")


class Turns:
    def __init__(self, parts: Parts) -> None:
        self.open: dict[OpenTurn, asyncio.Task[None]] = {}
        self.orphans = Orphans(parts)
        self.last = LastTurns(parts.journal)
        self.stopping = False
        self.watchers = Watchers()
        self._parts = parts
        self._journal = parts.journal
        self._services = parts.services
        self._by_request: dict[tuple[str, str | None], OpenTurn] = {}
        self._per_user = Counter[tuple[str, bool]]()
        """Children are counted apart, so that a full queue doesn't fail the turns that run."""
        self._places = FairSemaphore(1)
        self._channels = weakref.WeakValueDictionary[tuple[str, object], asyncio.Lock]()
        self._sweeper = Sweeper(parts.journal)

    def submit(
        self, entry: Entry, parent: RunningTurn | None = None, rejoins: str | None = None
    ) -> OpenTurn:
        if earlier := self._by_request.get((entry.ticket.user, entry.request_id)):
            if earlier.entry.approvals == "none":
                earlier.entry.approvals = entry.approvals
            if earlier.returned:
                earlier.returned.set()
            return earlier
        if self.stopping:
            raise stopping_error()
        if not (rejoins or entry.resumptions):
            self._require_room(entry)
        turn = self._start(entry, parent)
        turn.rejoins = rejoins
        return turn

    def _require_room(self, entry: Entry) -> None:
        most, own = self._services.settings.limits.open_turns, self._per_user[_counted_as(entry)]
        if own >= most:
            raise ZinoError("busy", f"you have {most} turns open; try again later")
        # The fuller the queue, the fewer each may have in it, so a newcomer still gets in.
        if entry.ticket.parent_turn_id is None and own >= most * _ALL_USERS - len(self.open):
            problem = f"ZINO has {len(self.open)} turns open, and {own} of them are yours"
            raise ZinoError("busy", f"{problem}; try again later")

    async def has_seen(self, entry: Entry) -> bool:
        """Whether its request id belongs to an earlier turn."""
        running = (entry.ticket.user, entry.request_id) in self._by_request
        return running or await self._journal.outcome(entry) is not None

    def abandon(self, turn: OpenTurn) -> None:
        """Its client has gone."""
        entry = turn.entry
        if entry.approvals == "client":
            entry.approvals = "none"
            self._parts.approvals.give_up(entry.record.turn_id)
        if entry.ticket.channel is None and (entry.request_id is None or entry.transient):
            turn.cancel()

    @contextlib.asynccontextmanager
    async def between_turns(self, ticket: Ticket) -> AsyncIterator[None]:
        """Hold a channel in which no turn is running."""
        lock = self._lock(ticket)
        if lock.locked():
            raise ZinoError("busy", f"a turn is running in {ticket.channel!r}; wait, or cancel it")
        async with lock:
            yield

    def _lock(self, ticket: Ticket) -> asyncio.Lock:
        # Without a channel there is nobody to wait for.
        key = (ticket.owner, ticket.channel or object())
        return self._channels.setdefault(key, asyncio.Lock())

    def cancel(self, user: str, wanted: api.Cancel, reach: Reach) -> list[OpenTurn]:
        def matches(entry: Entry) -> bool:
            return (
                entry.ticket.user == user
                and reach.has_turn(entry)
                and wanted.turn_id in (None, entry.record.turn_id)
                and wanted.channel_id in (None, entry.ticket.channel)
                and wanted.request_id in (None, entry.request_id)
            )

        turns = [turn for turn in self.open if matches(turn.entry)]
        for turn in turns:
            turn.cancel()
        return turns

    async def recover(self) -> None:
        """Take up what an earlier daemon left."""
        await self._parts.mail.load()
        await self._parts.consolidation.load()
        for entry in await self.orphans.gather(self.last):
            turn = self._start(entry)
            turn.returned = asyncio.Event()
            turn.cancelled = entry.record.stop_reason == "cancelled"
            asyncio.get_running_loop().call_later(_RETURN_SECONDS, self._miss_client, turn)
        self._parts.backlog.store_soon()
        self._sweeper.sweep_later()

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
        self.stopping, left = True, list(self.open)
        for turn, task in self.open.items():
            if not turn.entry.ended:
                turn.feed.end(stopping_error())
                task.cancel()
        if self.open:
            await asyncio.wait(self.open.values(), timeout=_STOP_SECONDS)
        for task in self.open.values():
            task.cancel()
        saves = []
        for turn in left:
            if not turn.entry.ended:
                turn.entry.paused = True
                running = turn.running
                saves.append(running.save() if running else self._journal.append(turn.entry, []))
        await asyncio.gather(*saves, *self.open.values(), return_exceptions=True)
        self._parts.backlog.stop()
        self._parts.leases.stop()
        self._parts.consolidation.stop()

    def _start(self, entry: Entry, parent: RunningTurn | None = None) -> OpenTurn:
        turn = OpenTurn(entry, parent)
        self.open[turn] = asyncio.create_task(self._attend(turn), context=Context())
        self._per_user[_counted_as(entry)] += 1
        if entry.request_id:
            self._by_request[entry.ticket.user, entry.request_id] = turn
        return turn

    async def _attend(self, turn: OpenTurn) -> None:
        entry = turn.entry
        logs.ticket.set(entry.ticket)
        outcome: api.Answer | ZinoError = stopping_error()
        began = time.monotonic()
        try:
            earlier = await self._accept(turn)
            outcome = await (self._replay(turn, earlier) if earlier else self._live(turn))
        except Exception as error:
            outcome = logs.explained(error, "the turn")
        finally:
            del self.open[turn]
            self.watchers.forget(turn)
            self._per_user[_counted_as(entry)] -= 1
            self._by_request.pop((entry.ticket.user, entry.request_id), None)
            turn.feed.end(outcome)
        if isinstance(outcome, ZinoError):
            log.warning("turn %s failed: %s", entry.record.turn_id, outcome.code)
        else:
            seconds = time.monotonic() - began
            log.info("turn %s ended in %.1f s: %s", outcome.turn_id, seconds, outcome.stop_reason)

    async def _accept(self, turn: OpenTurn) -> api.Answer | ZinoError | None:
        """The outcome that its request id has already, if any."""
        entry = turn.entry
        if not turn.rejoins:
            return None if entry.resumptions else await self._journal.accept(entry)
        if earlier := await self._journal.outcome(entry):
            return earlier
        # One that failed before anything happened has given up its request id.
        failure = await self._journal.outcome_of(entry.ticket.user, turn.rejoins)
        if isinstance(failure, ZinoError):
            return failure
        return ZinoError("not_found", f"the turn {turn.rejoins} ended too long ago to be rejoined")

    async def _replay(self, turn: OpenTurn, earlier: api.Answer | ZinoError) -> api.Answer:
        if isinstance(earlier, ZinoError):
            raise earlier
        await self._store(turn.entry.ticket)
        turn.feed.publish(api.Accepted(earlier.turn_id, ended=True))
        if earlier.full_text:
            turn.feed.publish(api.Chunk(earlier.full_text))
        return earlier

    async def _live(self, turn: OpenTurn) -> api.Answer | ZinoError:
        entry = turn.entry
        turn.feed.publish(api.Accepted(entry.record.turn_id))
        if said := [step.text for step in entry.record.steps if isinstance(step, Text)]:
            ends = isinstance(entry.record.steps[-1], Text)
            turn.feed.publish(api.Chunk("\n\n".join(said if ends else [*said, ""])))
        self.watchers.announce(turn)
        lock = self._lock(entry.ticket)
        turn.work = asyncio.create_task(self._work(turn, lock))
        if turn.cancelled:
            turn.work.cancel()
        failure = None
        try:
            try:
                await turn.work
            except asyncio.CancelledError:
                if self.open[turn].cancelling():
                    raise
                entry.record.stop_reason, failure = "cancelled", turn.ousted
            except Exception as error:
                failure = logs.explained(error, "the turn")
            return await self._end(turn, failure)
        finally:
            if not entry.ended:
                self._parts.leases.forget(entry.ticket)
            self._parts.probation.discharge(entry)
            if turn.running:
                lock.release()
                if not turn.parent:
                    self._places.release(entry.ticket.user)
                # A child's messages are a model's words, from which no rule may be drawn.
                if entry.ended and turn.running.remembers and not turn.parent:
                    self._parts.consolidation.after_quiet(entry.ticket)

    async def _work(self, turn: OpenTurn, lock: asyncio.Lock) -> None:
        entry = turn.entry
        if turn.returned and entry.transient and entry.ticket.channel is None:
            await turn.returned.wait()  # Its user may have given up on it meanwhile.
        await lock.acquire()
        try:
            if self._parts.leases.apply_to(entry.ticket):
                await self._parts.backlog.store(entry.ticket)
                await self._parts.leases.wait_for(entry.ticket, turn.oust)
            if not turn.parent:  # A child works in its parent's place, and so never waits for one.
                self._places.size = self._services.settings.limits.running_turns
                await self._places.acquire(entry.ticket.user)
        except BaseException:
            lock.release()
            raise
        self._parts.consolidation.put_off(entry.ticket)
        turn.running = RunningTurn(turn, self._parts, self)
        if entry.resumptions:
            await self._journal.append(
                entry, turn.running.closing_results("ZINO was restarted", resuming=True)
            )
            await self._parts.probation.admit(entry, "zino-daemon")
        entry.record.stop_reason = await turn.running.run()

    async def _end(self, turn: OpenTurn, failure: ZinoError | None) -> api.Answer | ZinoError:
        entry, record = turn.entry, turn.entry.record
        last: list[Step] = []
        if ran := turn.running:
            last = ran.closing_results("the turn was stopped")
            last += [] if failure else ran.shown.take()
            await ran.clear_up()
        elif entry.resumptions:
            ran = RunningTurn(turn, self._parts, self)
            last = ran.closing_results("ZINO was restarted")
        steers = await ran.conversation.unread_steers() if ran else []
        self._parts.approvals.withdraw(entry)
        await self.orphans.drop(entry)
        stores = entry.ticket.channel is not None and "mem" in self._services.links
        stores = stores and not (entry.job and self._parts.memory_is_on_reserve)
        outcome = failure or api.Answer(
            answer(record.steps + last),
            record.stop_reason or "answer",
            entry.iterations,
            entry.tool_calls,
            record.usage,
            record.turn_id,
            stores,
            turn.running.limit if turn.running else None,
            turn.running.conversation.value if turn.running else None,
            warning_in(record.steps),
        )
        entry.ended, record.error = True, failure.message if failure else None
        # It may have ended before its referee could pass its mark on.
        unpassed, record.outside = not record.outside, record.outside or bool(entry.mark)
        try:
            await self._journal.append(entry, last + steers, outcome)
            if entry.mark and unpassed:
                await self._parts.grants.mark(entry.ticket, entry.mark)
            await self._parts.mail.discard([s for s in record.steps if isinstance(s, Interjection)])
        except ZinoError as error:
            self._journal.owe(entry, outcome, keep=stores)
            if stores:
                self._parts.backlog.add(entry)
                self._parts.backlog.store_soon()
            else:
                await self._parts.leases.end(entry.ticket)
            return failure or error
        if entry.transient:
            self._sweeper.sweep_later()
        if not stores:
            await self._parts.leases.end(entry.ticket)
            await (self.last.keep if entry.continuable else self._journal.release)(entry)
            return outcome
        self._parts.backlog.add(entry)
        try:
            await self._store(entry.ticket)
        except ZinoError as error:
            advice = "the turn is kept, and is stored as soon as it can be"
            return failure or ZinoError(error.code, f"{error}; {advice}")
        return outcome

    async def _store(self, of: Ticket) -> None:
        """While zino-mem is away, an ended turn is safe in the journal."""
        try:
            await self._parts.backlog.store(of)
        except ZinoError as error:
            if error.code not in ("unavailable", "timeout"):
                raise


def _counted_as(entry: Entry) -> tuple[str, bool]:
    return entry.ticket.user, entry.ticket.parent_turn_id is None
