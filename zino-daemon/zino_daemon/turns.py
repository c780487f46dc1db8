"""Every turn from acceptance to its end: in order within a channel, and once for a request id."""

import asyncio
import contextlib
import logging
import os
import time
import weakref
from collections import Counter
from collections.abc import AsyncIterator
from contextvars import Context
from dataclasses import dataclass, field, replace

from zino_common import api, logs, ops
from zino_common.errors import ZinoError
from zino_common.operation import Ticket
from zino_common.record import MAX_IMAGE_CHARACTERS, Step, Turn, answer
from zino_common.settings import DefaultChannel

from . import lending, schemas
from .authority.callers import Caller
from .authority.policy import check_choices
from .authority.reach import Reach
from .feed import Feed
from .journal import Entry
from .parts import Parts
from .turn import RunningTurn
from .watchers import Watchers

log = logging.getLogger(__name__)

NO_MODEL = "no model is configured; run `sudo zino-cli setup`, or add `models` to zino.yaml"
MAX_TURNS_PER_USER = 1000
MAX_RESUMPTIONS = 3
_STOP_SECONDS = 2


@dataclass(eq=False)
class OpenTurn:
    entry: Entry
    parent: RunningTurn | None = None
    feed: Feed = field(default_factory=Feed)
    running: RunningTurn | None = None
    work: asyncio.Task[None] | None = None
    """The part that a cancel stops. Recording the end is never interrupted."""
    cancelled: bool = False

    def __post_init__(self) -> None:
        turn_id, may_return = self.entry.record.turn_id, self.entry.request_id is not None
        self.lender = lending.Lender(self.feed, turn_id, may_return=may_return)

    def cancel(self) -> None:
        if self.work and not self.cancelled:
            self.work.cancel()
        self.cancelled = True


class Turns:
    def __init__(self, parts: Parts) -> None:
        self.open: dict[OpenTurn, asyncio.Task[None]] = {}
        self.orphans: dict[str, list[Entry]] = {}
        """Children from before a restart, by the id of the parent that is to take them up."""
        self.stopping = False
        self.watchers = Watchers()
        self._parts = parts
        self._journal = parts.journal
        self._services = parts.services
        self._by_request: dict[tuple[str, str | None], OpenTurn] = {}
        self._per_user = Counter[str]()
        self._channels = weakref.WeakValueDictionary[tuple[str, object], asyncio.Lock]()
        self._unstored: list[Entry] = []

    def prepare(self, caller: Caller, ask: api.Ask) -> Entry:
        """Check a message, and make the entry that `submit` takes."""
        settings, channel = self._services.settings, ask.channel_id
        if channel is None and settings.no_channel == "drop":
            raise ZinoError("no_channel", "this ZINO takes only messages that name a channel")
        if channel is None and isinstance(settings.no_channel, DefaultChannel):
            channel = settings.no_channel.channel
        if not settings.models:
            raise ZinoError("no_model", NO_MODEL)
        if sum(len(image.data) for image in ask.images) > MAX_IMAGE_CHARACTERS:
            raise ZinoError("too_large", "the images of one message may hold 5 MB in all")
        if sum(len(file.name + file.text) for file in ask.instructions) > 2 * api.MAX_INSTRUCTIONS:
            raise ZinoError(
                "too_large", f"instructions may hold {api.MAX_INSTRUCTIONS:,} characters"
            )
        check_choices(settings.policy, caller, ask.mode, ask.rules)
        if ask.lend:
            lending.check(ask.lend)
        message = ask.message if ask.schema is None else schemas.asking(ask.message, ask.schema)
        record = Turn(os.urandom(12).hex(), time.time(), message, images=ask.images)
        ticket = caller.ticket(settings, channel, ask.project or api.DEFAULT_PROJECT)
        return Entry(
            replace(ticket, turn_id=record.turn_id, bundles=ask.bundles[:8]),
            record,
            ask.request_id,
            ask.project,
            ops.ModelChoice(ask.model or "default", ask.temperature, ask.max_tokens),
            ask.approvals,
            ask.mode,
            ask.rules,
            "piped input" if ask.outside else "an image" if ask.images else None,
            ask.history,
            ask.instructions,
            ask.agent,
            system=ask.system,
            tools=ask.tools,
            max_iterations=ask.max_iterations,
            schema=ask.schema,
            lent=ask.lend,
        )

    def submit(self, entry: Entry, parent: RunningTurn | None = None) -> OpenTurn:
        if earlier := self._by_request.get((entry.ticket.user, entry.request_id)):
            if earlier.entry.approvals == "none":
                earlier.entry.approvals = entry.approvals
            return earlier
        if self._per_user[entry.ticket.user] >= MAX_TURNS_PER_USER:
            raise ZinoError("busy", f"you have {MAX_TURNS_PER_USER} turns open; try again later")
        return self._start(entry, parent)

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
        if entry.ticket.channel is None and entry.request_id is None:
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
        resumed: set[str | None] = {None}
        for entry in await self._journal.left_over():  # A parent comes before its children.
            parent, wanted = entry.ticket.parent_turn_id, entry.ticket.channel or entry.request_id
            if entry.ended and entry.ticket.channel:
                self._unstored.append(entry)
            elif entry.ended or not wanted or parent not in resumed:
                await self._journal.release(entry)
            else:
                resumed.add(entry.record.turn_id)
                entry.resumptions += 1
                entry.approvals = "wait" if entry.approvals == "wait" else "none"
                self.orphans.setdefault(parent or "", []).append(entry)
        for entry in self.orphans.pop("", []):
            self._start(entry)

    async def stop(self) -> None:
        """Turns that don't end at once stay in the journal, for the next daemon."""
        if self.open:
            await asyncio.wait(self.open.values(), timeout=_STOP_SECONDS)
        self.stopping = True
        for task in self.open.values():
            task.cancel()
        await asyncio.gather(*self.open.values(), return_exceptions=True)
        self._parts.consolidation.stop()

    def _start(self, entry: Entry, parent: RunningTurn | None = None) -> OpenTurn:
        turn = OpenTurn(entry, parent)
        self.open[turn] = asyncio.create_task(self._attend(turn), context=Context())
        self._per_user[entry.ticket.user] += 1
        if entry.request_id:
            self._by_request[entry.ticket.user, entry.request_id] = turn
        return turn

    async def _attend(self, turn: OpenTurn) -> None:
        entry = turn.entry
        logs.ticket.set(entry.ticket)
        advice = "a turn with a channel or a request_id goes on when it is back"
        outcome: api.Answer | ZinoError
        outcome = ZinoError("unavailable", f"zino-daemon is stopping; {advice}")
        try:
            earlier = None if entry.resumptions else await self._journal.accept(entry)
            outcome = await (self._replay(turn, earlier) if earlier else self._live(turn))
        except Exception as error:
            outcome = logs.explained(error, "the turn")
        finally:
            del self.open[turn]
            self.watchers.forget(turn)
            self._per_user[entry.ticket.user] -= 1
            self._by_request.pop((entry.ticket.user, entry.request_id), None)
            turn.feed.end(outcome)
        if isinstance(outcome, ZinoError):
            log.warning("turn %s failed: %s", entry.record.turn_id, outcome.code)
        else:
            seconds = time.time() - entry.record.time
            log.info("turn %s ended in %.1f s: %s", outcome.turn_id, seconds, outcome.stop_reason)

    async def _replay(self, turn: OpenTurn, earlier: api.Answer | ZinoError) -> api.Answer:
        if isinstance(earlier, ZinoError):
            raise earlier
        await self.store_backlog(turn.entry.ticket)
        turn.feed.publish(api.Accepted(earlier.turn_id))
        if earlier.full_text:
            turn.feed.publish(api.Chunk(earlier.full_text))
        return earlier

    async def _live(self, turn: OpenTurn) -> api.Answer | ZinoError:
        entry = turn.entry
        turn.feed.publish(api.Accepted(entry.record.turn_id))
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
                entry.record.stop_reason = "cancelled"
            except Exception as error:
                failure = logs.explained(error, "the turn")
            return await self._end(turn, failure)
        finally:
            if turn.running:
                lock.release()
                # A child's messages are a model's words, from which no rule may be drawn.
                if entry.ended and turn.running.remembers and not turn.parent:
                    self._parts.consolidation.after_quiet(entry.ticket)

    async def _work(self, turn: OpenTurn, lock: asyncio.Lock) -> None:
        entry = turn.entry
        await lock.acquire()
        self._parts.consolidation.put_off(entry.ticket)
        turn.running = RunningTurn(turn, self._parts, self)
        if entry.resumptions > MAX_RESUMPTIONS:
            raise ZinoError("internal", f"zino-daemon ended {entry.resumptions} times in this turn")
        if entry.resumptions:
            await self._journal.append(
                entry, turn.running.closing_results("ZINO was restarted", resuming=True)
            )
        await self.store_backlog(entry.ticket)
        entry.record.stop_reason = await turn.running.run()

    async def _end(self, turn: OpenTurn, failure: ZinoError | None) -> api.Answer | ZinoError:
        entry, record = turn.entry, turn.entry.record
        last: list[Step] = []
        if turn.running:
            last = turn.running.closing_results("the turn was stopped")
            last += [] if failure else turn.running.shown.take()
            await turn.running.clear_up()
        happened = bool(record.steps or last) or record.stop_reason == "answer"
        stores = happened and entry.ticket.channel is not None and "mem" in self._services.links
        outcome = failure or api.Answer(
            answer(record.steps + last),
            record.stop_reason or "answer",
            entry.iterations,
            entry.tool_calls,
            record.usage,
            record.turn_id,
            stores,
            turn.running.limit if turn.running else None,
            turn.running.value if turn.running else None,
        )
        entry.ended, record.error = True, failure.message if failure else None
        await self._journal.append(entry, last, outcome)
        if not stores:
            await self._journal.release(entry)
            return outcome
        self._unstored.append(entry)
        try:
            await self.store_backlog(entry.ticket)
        except ZinoError as error:
            advice = "the turn is kept, and is stored when its channel is next used"
            return failure or ZinoError(error.code, f"{error}; {advice}")
        return outcome

    async def store_backlog(self, of: Ticket) -> None:
        """Hand zino-mem the channel's ended turns that it doesn't have yet."""
        memory = self._services.links.get("mem")
        for entry in self._unstored:
            if memory and (entry.ticket.owner, entry.ticket.channel) == (of.owner, of.channel):
                async with self._parts.tickets.issue(entry.ticket) as ticket:
                    await memory.call(ops.STORE_TURN, entry.record, ticket)
                self._unstored = [other for other in self._unstored if other is not entry]
                await self._journal.release(entry)
