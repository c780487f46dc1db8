"""Reports on their way: kept on disk, and tried until they arrive."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Awaitable, Callable
from contextvars import Context
from dataclasses import replace
from functools import partial
from sqlite3 import Connection
from typing import Protocol, TypeVar

from zino_common import api, clock, ops
from zino_common.errors import ZinoError
from zino_common.escaping import escaped
from zino_common.service import logs
from zino_common.storage.database import Database

from . import rounds, store
from .chats import UNSETTLED, Account, Chats
from .entry import FIRST_PAUSE, WAYS, Content, Entry, after_try, given_up

T = TypeVar("T")

log = logging.getLogger(__name__)

_STOP_SECONDS = 5
"""How long a stop waits for mail and webhooks that are on their way."""
_PATIENCE = {"chat": 10, "webhook": 90, "mail": 150}
"""How long a caller waits to hear how a try went."""


class Sender(Protocol):
    """Of mail and webhooks."""

    def addresses(self, entry: Entry) -> list[str]: ...

    async def send(
        self, entry: Entry, content: Content, to: list[str], sending: Callable[[], Awaitable[None]]
    ) -> ops.Sent:
        """Awaits `sending` before anything can leave, and keeps `entry.audited` up to date."""


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._chats = Chats()
        self._sender: Sender | None = None
        self._dispatcher: asyncio.Task[None] | None = None
        self._tries: dict[int, tuple[Entry, asyncio.Task[None]]] = {}
        self._changed = asyncio.Event()
        """Replaced whenever it is set, so that any number can wait for the next change."""

    async def start(self, sender: Sender) -> None:
        self._sender = sender
        await self._database.run(store.recover)
        self._dispatcher = asyncio.create_task(self._dispatch())

    async def stop(self) -> None:
        assert self._dispatcher
        self._dispatcher.cancel()
        if sending := [task for entry, task in self._tries.values() if entry.way != "chat"]:
            await asyncio.wait(sending, timeout=_STOP_SECONDS)
        tasks = [task for _, task in self._tries.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(self._dispatcher, *tasks, return_exceptions=True)
        with contextlib.suppress(ZinoError):  # The next start does the same.
            await self._database.run(store.close)

    def wake(self) -> None:
        """For whoever has changed the outbox in a transaction of their own."""
        self._changed.set()
        self._changed = asyncio.Event()

    async def tell_chats(self, user: str, report: api.ChatReport, token: str | None = None) -> None:
        """Queues it for each of the user's paired accounts, if any, or for the token so named."""

        def work(db: Connection) -> None:
            names = [name for name in store.chat_accounts(db, user) if token in (None, name)]
            store.add(db, user, Content(report), [("chat", name) for name in names])

        await self._change(work)

    async def chat_accounts(self, user: str) -> dict[str, str]:
        """By the name of each one's token."""
        return await self._database.read(lambda db: store.chat_accounts(db, user))

    async def follow(
        self, account: Account, emit: Callable[[api.ChatReport], Awaitable[None]]
    ) -> None:
        await self._database.run(lambda db: store.welcome(db, *account))
        await self._chats.follow(account, emit, self.wake)

    async def settle(self, account: Account, how: api.Settle) -> None:
        """Also for one that was handed over before a restart. An unknown one is no error."""
        (user, token), unsure = account, self._chats.is_repeating(account)
        for entry in await self.entries(user=user, token=token, report_id=how.report_id):
            await self._record(entry, ops.Sent(how.error, how.lasting, unsure))
        self._chats.settled(account, how.report_id)

    async def entries(self, **equal: object) -> list[Entry]:
        return await self._database.read(partial(store.entries, **equal))

    def addresses(self, entry: Entry) -> list[str]:
        assert self._sender
        return [entry.token] if entry.way == "chat" else self._sender.addresses(entry)

    async def retry(self, entries: list[Entry]) -> None:
        def work(db: Connection) -> None:
            for entry in entries:
                store.renew(db, entry)
            for user, job in {(entry.user, entry.job) for entry in entries}:
                store.hasten(db, user, job)

        await self._change(work)

    async def drop(self, entries: list[Entry], why: str) -> None:
        def work(db: Connection) -> None:
            for entry in entries:
                store.drop(db, entry, why)

        await self._change(work)
        self._end_tries([entry.id for entry in entries])

    async def tried(self, entries: list[Entry]) -> None:
        """Returns once each has arrived or says why it hasn't, which is soon for any that waits."""
        began, ids = time.monotonic(), {entry.id for entry in entries}
        which = {"report_id": entries[0].report_id} if len(entries) == 1 else {}
        while ids:
            changed = self._changed
            unheard = [e for e in await self.entries(**which) if e.id in ids and not e.problem]
            ids = {entry.id for entry in unheard}
            patience = max((_PATIENCE[entry.way] for entry in unheard), default=0)
            if not await _wait(changed, began + patience - time.monotonic()):
                for entry in unheard:
                    why = UNSETTLED if entry.way == "chat" else "it is still on its way"
                    await self._change(partial(store.explain, entry=entry, why=why))
                return

    async def _change(self, work: Callable[[Connection], T]) -> T:
        try:
            return await self._database.run(work)
        finally:  # The work is done even if its caller is cancelled.
            self.wake()

    async def _dispatch(self) -> None:
        while True:
            changed = self._changed
            try:
                nap = await self._round()
            except Exception as error:
                log.error("cannot go through the outbox: %s", logs.explained(error, "the outbox"))
                nap = 60
            await _wait(changed, nap)

    async def _round(self) -> float:
        # Before the entries are read: one whose try ends meanwhile is left for the next round.
        busy = set(self._tries)
        entries = await self._database.run(partial(store.to_decide, busy=busy))
        self._end_tries(list(busy - {entry.id for entry in entries}), only_chats=True)
        given = (self.addresses, self._why_unreachable, time.time(), clock.earliest())
        plan = rounds.next_round(entries, busy, *given)
        for entry, to in plan.tries:
            task = asyncio.create_task(self._try(entry, to), context=Context())
            self._tries[entry.id] = entry, task
            task.add_done_callback(partial(self._forget_try, entry))

        def work(db: Connection) -> None:
            for entry, why in plan.waiting:
                store.explain(db, entry, why)
            for entry in plan.give_up:
                store.save(db, given_up(entry, clock.latest()))
            for entry, why in plan.drop:
                store.drop(db, entry, why)

        if plan.waiting or plan.give_up or plan.drop:
            await self._change(work)
        for entry in plan.give_up:
            _log(logging.ERROR, entry, f"has failed for three days: {entry.problem}")
        return plan.nap

    def _why_unreachable(self, entry: Entry) -> str | None:
        is_chat = entry.way == "chat"
        return self._chats.why_unreachable((entry.user, entry.token)) if is_chat else None

    def _forget_try(self, entry: Entry, _: object) -> None:
        del self._tries[entry.id]
        self.wake()

    def _end_tries(self, ids: list[int], *, only_chats: bool = False) -> None:
        for entry, task in (self._tries[each] for each in ids if each in self._tries):
            if entry.way == "chat" or not only_chats:
                task.cancel()

    async def _try(self, entry: Entry, to: list[str]) -> None:
        try:
            sent = await self._send(entry, to)
        except Exception as error:
            sent = ops.Sent(logs.explained(error, "the report").message)
        # Nothing is sent again only because its outcome can't be written.
        while sent:
            try:
                await self._record(entry, sent)
                return
            except ZinoError:
                await asyncio.sleep(FIRST_PAUSE)

    async def _send(self, entry: Entry, to: list[str]) -> ops.Sent | None:
        async def sending() -> None:
            if not await self._database.run(partial(store.mark_sending, entry=entry)):
                raise ZinoError("not_found", "it has been removed")

        assert self._sender
        if not (content := await self._database.read(partial(store.content, entry=entry))):
            return None
        content = content.as_sent()
        if entry.way != "chat":
            return await self._sender.send(entry, content, to, sending)
        await sending()
        report = replace(content.report, repeat=bool(entry.repeat))
        return await self._chats.send((entry.user, entry.token), report)

    async def _record(self, entry: Entry, sent: ops.Sent) -> None:
        addresses = self.addresses(entry)

        def work(db: Connection) -> Entry | None:
            # Read again, as it may have been retried by hand meanwhile.
            for stored in store.entries(db, id=entry.id):
                stored.audited = entry.audited
                if after := after_try(stored, sent, addresses, time.time()):
                    store.save(db, after)
                    return after
                store.overtake(db, stored)
            store.remove(db, entry)
            return None

        after = await self._change(work)
        if after and after.state == "failed":
            _log(logging.ERROR, entry, f"has failed: {after.problem}")
        elif after and sent.problem and after.problem != entry.problem:
            _log(logging.WARNING, entry, f"is tried again: {after.problem}")
        elif entry.problem and not (after or sent.problem):
            _log(logging.INFO, entry, "has now arrived")


async def _wait(changed: asyncio.Event, seconds: float) -> bool:
    """False if the time ran out first."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(None if seconds == math.inf else seconds):
            return await changed.wait()
    return False


def _log(level: int, entry: Entry, what: str) -> None:
    fields = {"ZINO_USER": entry.user} | ({"ZINO_JOB": entry.job} if entry.job else {})
    about = (entry.report_id, entry.user, WAYS[entry.way], " ".join(escaped(what).split()))
    log.log(level, "the report %s of %s %s %s", *about, extra=fields)
