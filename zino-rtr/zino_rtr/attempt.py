"""Sends one request, and relays its reply to the end of the stream."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Iterable

from zino_common import ops
from zino_common.api import Chunk, Thinking
from zino_common.prompt.record import Sealed, Usage
from zino_common.wire.http import Response
from zino_common.wire.peer import Request
from zino_common.wire.sse import Event, EventDecoder

from . import constraints, http, ollama
from .failures import Failure, judge_finish
from .prepared import PreparedRequest
from .text_filters import EchoFilter, ThinkTagFilter

MAX_REPLY = 1024 * 1024
MAX_STREAM = 256 * 1024 * 1024

_MOST_BYTES_PER_TOKEN = 12


class Attempt:
    def __init__(self, request: Request, prepared: PreparedRequest, *, has_tools: bool) -> None:
        self.said_anything = False
        self._answered = False
        """Thinking aside."""
        self._flowing = False
        self._size = 0
        self._request = request
        self._prepared = prepared
        self._route = prepared.route
        self._reply = prepared.wire.reply(prepared.options)
        self._echo = EchoFilter(prepared.chat.unfinished)
        by_schema = "response_format" in prepared.constraint
        self._bare_call = constraints.BareCall() if by_schema else None
        self._plain = None if has_tools else ThinkTagFilter()

    async def run(self) -> ops.Generated:
        route, prepared, reply = self._route, self._prepared, self._reply
        content, estimate = prepared.encoded()
        is_local_ollama = route.provider == "ollama" and route.preset.local
        if is_local_ollama and route.wire(prepared.quirks) == "openai":
            await ollama.refuse_truncation(route, prepared.body, estimate)
        timeouts, headers = route.settings.timeouts, route.credentials.headers(prepared.wire)
        try:
            async with (
                asyncio.timeout(timeouts.first_token) as deadline,
                route.server.request(prepared.url, headers, content) as response,
            ):
                await self._relay(response, deadline, estimate)
        except TimeoutError:
            if not self._flowing:
                raise Failure(
                    "slow", f"sent no token in {timeouts.first_token:g} seconds"
                ) from None
            if reply.finish is None:
                raise Failure("broken", f"stalled for {self._stall_seconds:g} seconds") from None
        except Failure:
            # After the reason, only the usage can be lost.
            if reply.finish in (None, "error"):
                raise
        await self._emit(Chunk(self._echo.finish()))
        self.said_anything |= bool(reply.calls)
        finish = judge_finish(reply.finish, said_anything=self._answered or bool(reply.calls))
        await self._conclude()
        return ops.Generated(finish, self._counted)

    @property
    def tools_were_ignored(self) -> bool:
        """Some servers drop `tools` without a word. Their count of tokens shows it."""
        usage, size = self._counted, sum(len(tool.packed()) for tool in self._prepared.chat.tools)
        too_few = usage and usage.input_tokens * _MOST_BYTES_PER_TOKEN < size
        return bool(too_few) and not self._reply.calls

    @property
    def _stall_seconds(self) -> float:
        timeouts = self._route.settings.timeouts
        return max(timeouts.stall, timeouts.first_token * self._reply.thinking)

    @property
    def _counted(self) -> Usage | None:
        """The server's figures, unless they are the zeros of one that doesn't count."""
        usage = self._reply.usage
        return usage if usage and (usage.input_tokens or usage.cost is not None) else None

    async def _relay(self, response: Response, deadline: asyncio.Timeout, estimate: int) -> None:
        reply, loop, begun = self._reply, asyncio.get_running_loop(), False
        async for events in _events(response):
            pieces, failure = self._read(events)
            if pieces is not None:
                # Waiting for our own reader is no stall of the server's.
                due = deadline.when()
                deadline.reschedule(None)
                if not begun:
                    begun = True
                    await self._begin(estimate)
                for kind, run in itertools.groupby(pieces, type):
                    text = "".join(piece.delta for piece in run)
                    await self._emit(
                        Chunk(self._echo.feed(text)) if kind is Chunk else Thinking(text)
                    )
                if self._size or reply.calls or reply.finish:
                    self._flowing, due = True, loop.time() + self._stall_seconds
                deadline.reschedule(due)
            if failure:
                raise failure
            if self._size > MAX_REPLY:
                reply.finish = "length"
                return

    def _read(
        self, events: Iterable[Event]
    ) -> tuple[list[Chunk | Thinking] | None, Failure | None]:
        """Their text up to any failure. None if they only keep the connection alive."""
        pieces: list[Chunk | Thinking] | None = None
        try:
            for event in events:
                if (more := self._reply.read(event)) is not None:
                    pieces = pieces or []
                    pieces += more
                    self._size += sum(len(piece.delta) for piece in more)
        except Failure as failure:
            return pieces, failure
        return pieces, None

    async def _begin(self, estimate: int) -> None:
        route, usage = self._route, self._counted or Usage(estimate)
        await self._request.emit(ops.Begun(route.settings.model, usage, route.facts.prices))
        if self._prepared.prefill:
            await self._request.emit(Chunk(self._prepared.prefill))

    async def _emit(self, piece: Chunk | Thinking) -> None:
        if piece.delta.strip():
            self.said_anything = True
            self._answered |= isinstance(piece, Chunk)
        if self._bare_call and isinstance(piece, Chunk):
            piece = Chunk(self._bare_call.feed(piece.delta))
        parts = (
            self._plain.feed(piece.delta) if self._plain and isinstance(piece, Chunk) else [piece]
        )
        for part in parts:
            if part.delta:
                await self._request.emit(part)

    async def _conclude(self) -> None:
        reply, prepared, emit = self._reply, self._prepared, self._request.emit
        origin = self._route.origin(prepared.quirks)
        for part in self._plain.finish() if self._plain else ():
            await emit(part)
        if reply.sealed_thought:
            await emit(ops.SealedThought(Sealed(origin, reply.sealed_thought | prepared.stamp)))
        for call in reply.calls:
            name, arguments = prepared.declared.inward(
                call.name, "".join(call.arguments)[: MAX_REPLY + 1]
            )
            await emit(ops.NativeCall(name[:200], arguments, Sealed(origin, call.sealed)))


async def _events(response: Response) -> AsyncIterator[Iterable[Event]]:
    """Those that have arrived together come together, and their text is passed on in one piece."""
    kind = response.headers.get("content-type", "")
    if "text/html" in kind:
        raise Failure("denied", "answered with a web page", cause="address")
    if "application/json" in kind:
        yield [Event("", await http.read(response, http.MAX_DOCUMENT))]
        return
    decoder, size = EventDecoder(lambda problem: Failure("broken", problem)), 0
    async for data in response.pieces():
        if (size := size + len(data)) > MAX_STREAM:
            raise Failure("broken", "sent a stream of more than 256 MiB")
        yield decoder.feed(data)
    yield decoder.finish()
