"""The daemon's one connection to a service: made when needed, watched, and let go when idle."""

import asyncio
import contextlib
import hashlib
import logging
import math
import time
from collections.abc import AsyncIterator, Callable
from contextvars import Context
from typing import Any

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.wire.connection import Connection
from zino_common.wire.operation import A, Nothing, Op, R, Ticket
from zino_common.wire.packed import pack
from zino_common.wire.peer import Handlers, Peer, Request, Stream

from .dialers import Dialer

log = logging.getLogger(__name__)

WAIT_SECONDS = 5.0
"""How long a call waits for a service that is down."""
_HEALTH_SECONDS = 5.0
_RETRY_SECONDS = 0.2
_LONGEST_RESTART_PAUSE = 30.0
_CACHED_ANSWERS = 256


class OutcomeUnknown(ZinoError):
    """An operation that isn't repeatable was sent, and no answer came."""


class Link:
    def __init__(
        self,
        name: str,
        dialer: Dialer,
        handlers: Handlers,
        configuration: Callable[[], ops.Configuration],
        idle_seconds: Callable[[], float],
    ) -> None:
        self.program = f"zino-{name}"
        self.address = dialer.address
        self.pid: int | None = None
        self.problem: ZinoError | None = None
        self.lost_at = -math.inf
        """When a call last failed because the service had ended."""
        self.cache: dict[bytes, Any] = {}
        """Replaced whenever it may be stale, so that an answer on its way goes into the old one."""
        self._dialer = dialer
        self._handlers: Handlers = {**handlers, ops.CHANGED: self._changed}
        self._configuration = configuration
        self._idle_seconds = idle_seconds
        self._peer: Peer | None = None
        self._connecting: asyncio.Task[Peer] | None = None
        self._tasks: set[asyncio.Task[Any]] = set()
        self._calls = 0
        self._alone: asyncio.Event | None = None
        self._last_used = time.monotonic()
        self._retired = False

    @property
    def connected(self) -> bool:
        return self._peer is not None and not self._peer.closed

    def status(self) -> "api.ServiceStatus":
        name = self.program.removeprefix("zino-")
        if self.connected:
            pid = None if self.address else self.pid
            return api.ServiceStatus(name, "running", pid, None, self.address)
        if self.problem:
            return api.ServiceStatus(name, "down", None, self.problem.message, self.address)
        return api.ServiceStatus(name, "idle", None, None, self.address)

    async def check(self) -> "api.Check":
        try:
            health = await self.call(ops.HEALTH, Nothing())
        except ZinoError as error:
            look = f"journalctl -u {self.program}"
            fix = f"sudo systemctl restart {self.program}.socket; {look}"
            if self.address:
                fix = f"sudo zino-cli config check; and at {self.address}: {look}"
            return api.Check(self.program, False, error.message, fix)
        where = f" at {self.address}" if self.address else ""
        return api.Check(self.program, True, f"version {health.version} answers{where}")

    async def call(
        self,
        op: Op[A, R],
        arguments: A,
        ticket: Ticket | None = None,
        on_event: Callable[[Any], None] | None = None,
    ) -> R:
        async with self._use(op) as peer:
            try:
                return await peer.call(op, arguments, ticket, on_event)
            except ZinoError:
                # Events that were passed on can't be taken back from here.
                if op.events or not (op.repeatable and peer.closed):
                    raise
            return await (await self.connect()).call(op, arguments, ticket)

    async def cached(self, op: Op[A, R], arguments: A, ticket: Ticket, version: object = ()) -> R:
        """For an answer that rests on no more than the arguments, `version` and who asks.

        Don't change it: it is shared. A service that was let go as idle isn't woken for it.
        """
        asker = (ticket.user, ticket.owner, ticket.agent, ticket.bundles)
        key = hashlib.sha256(pack((op.name, arguments, asker, version))).digest()
        if key not in self.cache:
            await self.connect()
        if (answer := (cache := self.cache).get(key)) is None:
            answer = await self.call(op, arguments, ticket)
            if len(cache) >= _CACHED_ANSWERS:
                del cache[next(iter(cache))]
            if getattr(answer, "lasting", True):
                cache[key] = answer
        return answer

    async def _changed(self, request: Request, _: Nothing) -> None:
        self.cache = {}

    async def call_alone(self, op: Op[A, R], arguments: A) -> R:
        """Later calls wait for it here, where their deadlines have not begun."""
        await self._wait_if_taken()
        ended = self._alone = asyncio.Event()
        try:
            async with self._use(op, alone=True) as peer:
                return await peer.call(op, arguments)
        finally:
            self._alone = None
            ended.set()

    async def _wait_if_taken(self) -> None:
        while self._alone:
            await self._alone.wait()

    @contextlib.asynccontextmanager
    async def stream(self, op: Op[A, R], arguments: A, ticket: Ticket) -> AsyncIterator[Stream[R]]:
        async with self._use(op) as peer:
            with peer.stream(op, arguments, ticket) as stream:
                yield stream

    async def reconfigure(self) -> None:
        """A sleeping service is woken to judge its files, but that doesn't count as use."""
        last_used = self._last_used if self.connected else -math.inf
        try:
            await self.call(ops.CONFIGURE, self._configuration())
        finally:
            self.cache = {}
        self._last_used = last_used

    async def relay(self, op: Op[A, R], arguments: A, ticket: Ticket, request: Request) -> R:
        """Serve a request by passing it on."""
        if not op.events:
            return await self.call(op, arguments, ticket)
        async with self.stream(op, arguments, ticket) as stream:
            async for event in stream:
                await request.emit(event)
            return await stream.result()

    @contextlib.asynccontextmanager
    async def _use(self, op: Op[Any, Any], *, alone: bool = False) -> AsyncIterator[Peer]:
        self._calls += 1
        try:
            if not alone:
                await self._wait_if_taken()
            peer = await self.connect()
            try:
                yield peer
            except ZinoError as error:
                if peer.closed:
                    self.lost_at = time.monotonic()
                lost = peer.closed and error.code == "unavailable"
                if op.repeatable or not (lost or (op.seconds and error.code == "timeout")):
                    raise
                advice = "check what it did before you repeat it"
                problem = f"{error}; {op.name} was sent, and its outcome is unknown: {advice}"
                raise OutcomeUnknown(error.code, problem) from None
        finally:
            self._calls -= 1
            self._last_used = time.monotonic()

    async def connect(self) -> Peer:
        if self._peer and not self._peer.closed:
            return self._peer
        return await asyncio.shield(self.wake())

    def wake(self) -> asyncio.Task[Peer]:
        """Begin to connect, unless that is under way or done."""
        if self._connecting is None or (self._connecting.done() and not self.connected):
            self.cache = {}
            self._connecting = self._spawn(self._connect_with_retries())
        return self._connecting

    def _spawn(self, work: Any) -> asyncio.Task[Any]:
        # In a context of its own, or its log lines would name the turn that happened to start it.
        task = asyncio.create_task(work, context=Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: task.cancelled() or task.exception())
        return task

    async def _connect_with_retries(self) -> Peer:
        deadline = time.monotonic() + WAIT_SECONDS
        spare_tries = 2
        while True:
            try:
                self._peer = await self._connect_once()
            except OSError as error:
                self.problem = self._unreachable(error.strerror or str(error))
            except ZinoError as error:
                if error.code not in ("unavailable", "timeout"):
                    self.problem = ZinoError(error.code, f"{self.program}: {error}")
                    raise self.problem from None
                self.problem = self._unreachable(error.message)
                # On a busy machine one start can use up the wait, and then be cut short.
                if error.code == "unavailable" and spare_tries:
                    spare_tries -= 1
                    continue
            else:
                self.problem = None
                return self._peer
            if time.monotonic() >= deadline:
                raise self.problem
            await asyncio.sleep(_RETRY_SECONDS)

    def _unreachable(self, reason: str) -> ZinoError:
        look = self._dialer.log
        return ZinoError("unavailable", f"{self.program} is unreachable ({reason}); see {look}")

    async def _connect_once(self) -> Peer:
        connection = Connection(await self._dialer.open(), trusted=True)
        peer = Peer(connection, self._handlers, self.program)
        reading = self._spawn(peer.run())
        try:
            await peer.call(ops.CONFIGURE, self._configuration())
            self.pid = (await peer.call(ops.HEALTH, Nothing())).pid
        except BaseException:
            peer.close()
            raise
        self._last_used = time.monotonic()
        self._spawn(self._watch(peer, reading))
        return peer

    async def _watch(self, peer: Peer, reading: asyncio.Task[None]) -> None:
        began, dismissed = time.monotonic(), False
        while not peer.closed:
            await asyncio.wait([reading], timeout=min(_HEALTH_SECONDS, self._idle_seconds()))
            if not peer.closed and (self._calls or self._may_go()):
                dismissed = await self._check_health(peer)
        if not dismissed:
            self.cache = {}
        if dismissed or self._retired:
            await self._dialer.release()
        elif self._dialer.keeps_running:
            log.warning("%s has ended; starting it again", self.program)
            await self._restart(pause=0 if time.monotonic() - began > 1 else _RETRY_SECONDS)

    async def _check_health(self, peer: Peer) -> bool:
        """Whether it was let go. Calls without a deadline rely on this to notice a hang."""
        try:
            health = await peer.call(ops.HEALTH, Nothing())
        except ZinoError as error:
            log.error("%s", error)
            peer.close()
            return False
        if not self._calls and self._may_go() and (self._retired or not health.busy):
            peer.close()
            return True
        return False

    def _may_go(self) -> bool:
        return self._retired or time.monotonic() - self._last_used >= self._idle_seconds()

    async def _restart(self, pause: float) -> None:
        while not self.connected and not self._retired:
            await asyncio.sleep(pause)
            pause = min(pause * 2 + 1, _LONGEST_RESTART_PAUSE)
            try:
                await self.connect()
            except ZinoError as error:
                log.error("%s", error)

    def retire(self) -> None:
        """Let the service go once its calls have ended."""
        self._retired = True

    async def stop(self) -> None:
        self._retired = True
        for task in self._tasks:
            task.cancel()
        if self._peer:
            self._peer.close()
        await asyncio.sleep(0)
        await self._dialer.release()
