"""Messages over a byte stream, with a bound on every wait for the other side."""

import asyncio
import contextlib
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from typing import Any

from ..errors import ZinoError
from . import transport
from .framing import Decoder, Framing, Message, encode

STALL_SECONDS = 30.0
"""How long a client may take to send one frame, or may leave what it is sent unread."""

_READ_SIZE = 256 * 1024
_LINGER_SECONDS = 2
_WATCH_AFTER = 0.05
_GATHER_BYTES = 64 * 1024


class Connection:
    """`trusted` marks a link between ZINO's own processes, which always speak msgpack."""

    def __init__(self, streams: transport.Streams, *, trusted: bool) -> None:
        self.trusted = trusted
        self._reader, self._writer = streams
        self._decoder = Decoder(trusted=trusted)
        self._refused = False
        self._gathered = bytearray()

    async def messages(self) -> AsyncIterator[Message | ZinoError]:
        """What a client sends, until it stops writing. Raises if the stream is beyond use."""
        deadline: float | None = self._deadline()
        while data := await self._read(deadline):
            for message in self._decoder.feed(data):
                deadline = None
                yield message
            if self._decoder.partial and deadline is None:
                deadline = self._deadline()
        for message in self._decoder.finish():
            yield message

    async def deliver(self, receive: Callable[[Message | ZinoError], None]) -> None:
        """As `messages` for a trusted link, but with no task to wake for each read."""
        reader = self._reader

        def feed(data: bytes) -> None:
            if not reader.exception():
                try:
                    for message in self._decoder.feed(data):
                        receive(message)
                except Exception as error:
                    reader.set_exception(error)

        with contextlib.suppress(OSError):
            feed(await reader.read(sys.maxsize))  # All that it holds already.
            vars(reader)["feed_data"] = feed
            try:
                await reader.read()
            finally:
                del reader.feed_data

    def _deadline(self) -> float:
        return asyncio.get_running_loop().time() + STALL_SECONDS

    async def _read(self, deadline: float | None) -> bytes:
        try:
            async with asyncio.timeout_at(deadline):
                return await self._reader.read(_READ_SIZE)
        except TimeoutError:
            advice = "a JSON line ends with a newline"
            message = f"no whole request came within {STALL_SECONDS:.0f} seconds; {advice}"
            raise ZinoError("timeout", message) from None
        except OSError:
            return b""

    def send(self, message: Message) -> None:
        """Queue a message. One for a closed connection is dropped.

        Those of one pass of the event loop go out together, and wake the other side once.
        """
        if not (self._refused or self._writer.is_closing()):
            framing = Framing.MSGPACK if self.trusted else self._decoder.framing or Framing.LINES
            frame = encode(message, framing)
            if not self._gathered:
                asyncio.get_running_loop().call_soon(self._flush)
            self._gathered += frame
            if len(self._gathered) >= _GATHER_BYTES:
                self._flush()

    def _flush(self) -> None:
        gathered, self._gathered = self._gathered, bytearray()
        if gathered and not self._writer.is_closing():
            self._writer.write(gathered)

    async def drain(self) -> None:
        """Wait until the other side has caught up. Drop a client that has stopped reading."""
        link = self._writer.transport
        while unsent := link.get_write_buffer_size():
            try:
                async with asyncio.timeout(None if self.trusted else STALL_SECONDS):
                    return await self._writer.drain()
            except TimeoutError:
                if link.get_write_buffer_size() >= unsent:
                    return self.abort()
            except OSError:
                return None
        return None

    async def discard(self) -> None:
        """Let a refused client finish writing, or it would fail before it reads the reason."""
        self._refused = True
        self._flush()
        with contextlib.suppress(TimeoutError, OSError):
            self._writer.write_eof()
            async with asyncio.timeout(_LINGER_SECONDS):
                while await self._reader.read(_READ_SIZE):
                    pass

    async def close(self) -> None:
        """Close once all that is queued has been taken, or the other side has stalled."""
        self._flush()
        if not self._writer.is_closing():
            self._writer.transport.set_write_buffer_limits(0)
            await self.drain()
            self._writer.close()

    @property
    def is_closed(self) -> bool:
        return self._writer.is_closing()

    def abort(self) -> None:
        self._flush()
        transport.abort(self._writer)

    async def while_connected(self, work: Coroutine[Any, Any, Any]) -> None:
        """Do `work`, unless the other end hangs up first."""

        async def watch() -> None:
            await transport.hangup(self._writer)
            limit.reschedule(0)

        # Watching takes two descriptors and a task, which quick work can spare.
        loop, watching = asyncio.get_running_loop(), list[asyncio.Task[None]]()
        timer = loop.call_later(_WATCH_AFTER, lambda: watching.append(loop.create_task(watch())))
        try:
            async with asyncio.timeout(None) as limit:
                await work
        except TimeoutError:
            if not limit.expired():
                raise
        finally:
            timer.cancel()
            for task in watching:
                task.cancel()
