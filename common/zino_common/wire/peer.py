"""Many calls at once, in both directions, over one connection.

A message with `op` opens a call, one with `signal` steers a call that its sender opened, and one
with `type` answers a call that its receiver opened. So each side numbers its own calls.
"""

import asyncio
import contextlib
import itertools
import logging
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import is_dataclass
from functools import cached_property
from typing import Annotated, Any, Generic

from ..errors import ZinoError, advise, brief
from ..lazy import dataclass
from ..typed import Invalid, Shape, Source, decode, decoder
from .connection import Connection
from .framing import Message
from .operation import A, Op, R, Ticket

log = logging.getLogger(__name__)
ticket: ContextVar[Ticket | None] = ContextVar("ticket", default=None)
"""On whose behalf the running task works, for the log."""

WINDOW = 128
"""How many events of one stream may be on their way, so a slow reader holds up that one alone."""
MAX_CLIENT_CALLS = 256
DATA_SECONDS = 600

_PIECES_AHEAD = 4
_ENVELOPE = ("id", "op", "ticket", "timeout", "window")


@dataclass
class _Piece:
    data: Annotated[str, Shape(1_400_000, r"\A[A-Za-z0-9+/]*={0,2}\Z", "base64")]


class Request:
    """A call that this side is serving."""

    def __init__(self, peer: "Peer", call_id: int | str, envelope: Message) -> None:
        self.peer = peer
        self.id = call_id
        self.protocol = envelope.get("protocol")
        self.ticket_if_any: Ticket | None = None
        if peer.connection.trusted and envelope.get("ticket"):
            self.ticket_if_any = decode(Ticket, envelope["ticket"])
        self.timeout = _positive(envelope, "timeout")
        self._credit = _positive(envelope, "window")

    # Few calls ever need these two.
    @cached_property
    def _credited(self) -> asyncio.Event:
        return asyncio.Event()

    @cached_property
    def inbox(self) -> asyncio.Queue[str | None]:
        return asyncio.Queue()

    @property
    def ticket(self) -> Ticket:
        if self.ticket_if_any is None:
            raise ZinoError("forbidden", "this operation needs a ticket from zino-daemon")
        return self.ticket_if_any

    async def emit(self, event: object) -> None:
        """Send an event, once the caller has room for it."""
        while self._credit is not None and self._credit < 1:
            self._credited.clear()
            await self._credited.wait()
        if self._credit is not None:
            self._credit -= 1
        self.peer.connection.send({"id": self.id, **vars(event)})
        await self.peer.connection.drain()

    async def call(self, op: Op[A, R], arguments: A) -> R:
        """Call back to the caller, under the same ticket."""
        return await self.peer.call(op, arguments, self.ticket_if_any)

    async def incoming(self) -> AsyncIterator[str]:
        """The pieces of data that the caller streams in, as base64, up to its next `end`."""
        while True:
            try:
                async with asyncio.timeout(DATA_SECONDS):
                    piece = await self.inbox.get()
            except TimeoutError:
                raise ZinoError("timeout", f"no data came for {DATA_SECONDS} seconds") from None
            self.peer.taken.set()
            if piece is None:
                return
            yield piece

    def grant(self, count: float) -> None:
        if self._credit is not None:
            self._credit += count
            self._credited.set()


Handler = Callable[[Request, Any], Awaitable[Any]]
Handlers = Mapping[Op[Any, Any], Handler]


class Stream(Generic[R]):
    """A call that this side opened: iterate for its events, then take its result."""

    def __init__(
        self,
        op: Op[Any, R],
        connection: Connection,
        call_id: int,
        on_event: Callable[[Any], None] | None,
    ) -> None:
        self._op = op
        self._connection = connection
        self._id = call_id
        self._on_event = on_event
        self._events: deque[Any] = deque()
        self._taken = 0
        self._changed = asyncio.Event()
        self.outcome: R | ZinoError | None = None

    async def __aiter__(self) -> AsyncIterator[Any]:
        while True:
            while not self._events and self.outcome is None:
                self._changed.clear()
                await self._changed.wait()
            if not self._events:
                break
            self._taken += 1
            if self._taken % (WINDOW // 2) == 0:
                self._connection.send({"id": self._id, "signal": "credit", "count": WINDOW // 2})
            yield self._events.popleft()

    async def send(self, piece: str | None) -> None:
        """Stream base64 in, for `Request.incoming`. None ends it."""
        if self.outcome is None:
            signal = {"signal": "end"} if piece is None else {"signal": "data", "data": piece}
            self._connection.send({"id": self._id, **signal})
            await self._connection.drain()

    async def result(self) -> R:
        if self._op.events and not self._on_event:
            async for _ in self:
                pass
        else:
            await self._changed.wait()
        if isinstance(self.outcome, ZinoError):
            raise self.outcome
        assert self.outcome is not None
        return self.outcome

    def deliver(self, message: Message) -> None:
        try:
            if message["type"] == "error":
                self.end(ZinoError(str(message.get("code")), str(message.get("message"))))
            elif message["type"] == "done":
                self.end(_from_fields(self._op.result, message))
            elif self._on_event:
                self._on_event(decoder(self._op.events)(message))
            elif len(self._events) > WINDOW:
                raise Invalid("it sent more events than its window allows")
            elif self._op.events:
                self._events.append(decoder(self._op.events)(message))
                self._changed.set()
        except Invalid as error:
            self.end(ZinoError("internal", f"a bad reply to {self._op.name}: {error}"))

    def end(self, outcome: R | ZinoError) -> None:
        if self.outcome is None:
            self.outcome = outcome
            self._changed.set()


class Peer:
    """One end of a connection. `name` says in errors who is at the other."""

    def __init__(self, connection: Connection, handlers: Handlers, name: str) -> None:
        self.connection = connection
        self.name = name
        self.closed = False
        self.taken = asyncio.Event()
        self._handlers = {op.name: (op, handler) for op, handler in handlers.items()}
        self._ids = itertools.count(1)
        self._opened: dict[int, Stream[Any]] = {}
        self._serving: dict[int | str, tuple[Request, asyncio.Task[None]]] = {}

    @property
    def tasks(self) -> list[asyncio.Task[None]]:
        """One for each call being served."""
        return [task for _, task in self._serving.values()]

    async def run(self) -> None:
        """Serve a trusted connection until it ends."""
        try:
            await self.connection.deliver(self.receive)
        except ZinoError as error:
            log.error("dropping %s: %s", self.name, error)
        finally:
            self.close()

    async def serve(self, first: Message, rest: AsyncIterator[Message | ZinoError]) -> None:
        """As `run`, for a client. One that has only stopped sending still gets its answers."""
        try:
            self.receive(first)
            async for message in rest:
                self.receive(message)
                # A client that sends without reading is not read either; nor does it hog the loop.
                await self.connection.drain()
                await self._wait_for_readers()
                await asyncio.sleep(0)
            if self.tasks:
                await self.connection.while_connected(asyncio.wait(self.tasks))
        finally:
            self.close()

    async def _wait_for_readers(self) -> None:
        """Wait while data that was streamed in is piling up."""
        while any(r.inbox.qsize() > _PIECES_AHEAD for r, _ in self._serving.values()):
            self.taken.clear()
            await self.taken.wait()

    def close(self) -> None:
        """Fail the calls that this side opened, and cancel those that it serves."""
        self.closed = True
        if self.connection.trusted:
            self.connection.abort()
        for stream in self._opened.values():
            stream.end(self._lost())
        for task in self.tasks:
            task.cancel()

    def _lost(self) -> ZinoError:
        return ZinoError("unavailable", f"lost the connection to {self.name}")

    async def call(
        self,
        op: Op[A, R],
        arguments: A,
        ticket: Ticket | None = None,
        on_event: Callable[[Any], None] | None = None,
    ) -> R:
        """`on_event` runs as each event arrives, so in order with the other side's own calls."""
        with self.stream(op, arguments, ticket, on_event) as stream:
            return await stream.result()

    @contextlib.contextmanager
    def stream(
        self,
        op: Op[A, R],
        arguments: A,
        ticket: Ticket | None = None,
        on_event: Callable[[Any], None] | None = None,
    ) -> Iterator[Stream[R]]:
        """Open a call. Leaving the block before the call has ended cancels it."""
        if self.closed:
            raise self._lost()
        call_id = next(self._ids)
        send = self.connection.send
        stream = Stream(op, self.connection, call_id, on_event)
        envelope = (call_id, op.name, ticket, op.seconds, None if on_event else WINDOW)
        send({**_fields(arguments), **dict(zip(_ENVELOPE, envelope, strict=True))})
        self._opened[call_id] = stream
        timer = None
        if op.seconds:
            late = f"{self.name} did not answer {op.name} within {op.seconds:g} seconds"
            loop = asyncio.get_running_loop()
            timer = loop.call_later(op.seconds, stream.end, ZinoError("timeout", late))
        try:
            yield stream
        finally:
            if timer:
                timer.cancel()
            if self._opened.pop(call_id, None):
                send({"id": call_id, "signal": "cancel"})

    def receive(self, message: Message | ZinoError) -> None:
        if isinstance(message, ZinoError):
            return self.refuse(None, message)
        call_id = message.get("id")
        if not _is_id(call_id):
            problem = f"id: must be a whole number or a short string, not {brief(call_id)}"
            return self.refuse(None, ZinoError("bad_request", problem))
        assert call_id is not None
        try:
            if "op" not in message and "type" in message:
                self._answer(call_id, message)
            elif "op" not in message and "signal" in message:
                self._signal(call_id, message)
            else:
                self._open(call_id, message)
        except Invalid as error:
            self.refuse(call_id, ZinoError("bad_request", str(error)))
        except ZinoError as error:
            self.refuse(call_id, error)
        return None

    def refuse(self, call_id: int | str | None, error: ZinoError) -> None:
        if call_id in self._serving:
            call_id = None  # The open call of that id must still end exactly once.
        event = {"id": call_id, "type": "error", "code": error.code, "message": error.message}
        self.connection.send(event)

    def _answer(self, call_id: int, message: Message) -> None:
        if stream := self._opened.get(call_id):
            stream.deliver(message)
            if message["type"] in ("done", "error"):
                del self._opened[call_id]

    def _signal(self, call_id: int | str, message: Message) -> None:
        if call_id not in self._serving:
            return  # It has just ended.
        request, task = self._serving[call_id]
        if message["signal"] == "cancel":
            task.cancel()
        elif message["signal"] == "credit":
            request.grant(_positive(message, "count") or 0)
        elif message["signal"] == "end":
            request.inbox.put_nowait(None)
        elif message["signal"] == "data":
            try:
                request.inbox.put_nowait(decode(_Piece, message).data)
            except Invalid:
                task.cancel()  # Going on would leave a hole in the file.
                raise
        else:
            raise Invalid(
                f"must be cancel, credit, data or end, not {brief(message['signal'])}", ("signal",)
            )

    def _open(self, call_id: int | str, message: Message) -> None:
        name = message.get("op")
        if not isinstance(name, str):
            raise Invalid("must name an operation; `describe` lists them", ("op",))
        if name not in self._handlers:
            problem = f"{self.name} may call no operation {brief(name)}"
            raise ZinoError("unknown_op", f"{problem}; {advise(name, self._handlers)}")
        if call_id in self._serving:
            raise Invalid(f"{call_id!r} is still open; give each request its own", ("id",))
        if not self.connection.trusted and len(self._serving) >= MAX_CLIENT_CALLS:
            raise ZinoError("busy", f"at most {MAX_CLIENT_CALLS} open requests on a connection")
        op, handler = self._handlers[name]
        request = Request(self, call_id, message)
        for key in _ENVELOPE:
            message.pop(key, None)
        source = Source.SERVICE if self.connection.trusted else Source.CLIENT
        arguments = _from_fields(op.arguments, message, source)
        task = asyncio.create_task(self._serve(op, handler, request, arguments))
        # A callback, since a task that is cancelled before it starts runs none of its own code.
        task.add_done_callback(lambda _: self._served(op, call_id, task))
        self._serving[call_id] = (request, task)

    async def _serve(self, op: Op[A, R], handler: Handler, request: Request, arguments: A) -> None:
        ticket.set(request.ticket_if_any)
        try:
            # ZINO's own processes cancel a call when its time is up, so one timer is enough.
            if request.timeout is None or self.connection.trusted:
                result = await handler(request, arguments)
            else:
                async with asyncio.timeout(request.timeout):
                    result = await handler(request, arguments)
        except TimeoutError:
            raise ZinoError("timeout", f"{op.name} did not end within its timeout") from None
        self.connection.send({**_fields(result), "id": request.id, "type": "done"})

    def _served(self, op: Op[Any, Any], call_id: int | str, task: asyncio.Task[None]) -> None:
        del self._serving[call_id]
        self.taken.set()
        if task.cancelled():
            self.refuse(call_id, ZinoError("cancelled", f"{op.name} was cancelled"))
        elif error := task.exception():
            self.refuse(call_id, explained(error, op.name))


def explained(error: BaseException, doing: str) -> ZinoError:
    """The error as a caller may see it. A bug's traceback goes to the log alone."""
    if isinstance(error, ZinoError):
        return error
    log.error("%s failed", doing, exc_info=error)
    kind = type(error).__name__
    return ZinoError("internal", f"{doing} failed with {kind}, which is a bug; the log has details")


def _fields(value: object) -> Message:
    """Between ZINO's own processes, an argument or a result may be a plain value."""
    return {} if value is None else getattr(value, "__dict__", {"value": value})


def _from_fields(kind: type[A], message: Message, source: Source = Source.SERVICE) -> A:
    return decode(kind, message if is_dataclass(kind) else message.get("value"), source)


def _is_id(value: object) -> bool:
    if isinstance(value, str):
        return len(value) <= 200
    return type(value) is int and abs(value) < 2**63


def _positive(message: Message, key: str) -> float | None:
    value = message.get(key)
    if value is not None and not (type(value) in (int, float) and 0 < value < 1e9):
        raise Invalid(f"must be a positive number, not {brief(value)}", (key,))
    return value
