"""An HTTP server that sends exactly the bytes that a test gives it."""

import asyncio
import contextlib


class Scripted:
    """Sends one reply for each request. A reply that is a tuple is followed by hanging up."""

    def __init__(self, *replies):
        self.replies, self.heads, self.connections = list(replies), [], 0
        self.closed = asyncio.Event()

    async def attend(self, reader, writer):
        self.connections += 1
        with contextlib.closing(writer), contextlib.suppress(EOFError, OSError):
            while True:
                self.heads.append((await reader.readuntil(b"\r\n\r\n")).decode())
                reply = self.replies.pop(0)
                writer.write(reply[0] if isinstance(reply, tuple) else reply)
                if isinstance(reply, tuple):
                    break
        self.closed.set()

    @contextlib.asynccontextmanager
    async def at(self, tls=None):
        async with await asyncio.start_server(self.attend, "127.0.0.1", 0, ssl=tls) as server:
            port = server.sockets[0].getsockname()[1]
            yield f"{'https' if tls else 'http'}://127.0.0.1:{port}"
            await asyncio.wait_for(self.closed.wait(), 30)
