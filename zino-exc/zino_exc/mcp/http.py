"""A server over streamable HTTP: a POST for each message, answered with JSON or with events."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator

from zino_common import ops
from zino_common.errors import ZinoError, brief
from zino_common.policy import hosts
from zino_common.wire.http import Response
from zino_common.wire.sse import EventDecoder

from ..network import client, urls
from ..network.secrets import Secrets
from ..sandbox.capture import decoded
from .definitions import ServerDefinition
from .session import MAX_BYTES, Session, encoded, fault, too_long

_CLOSING_SECONDS = 3
_MAX_COMPLAINT = 2000
_SESSION = "mcp-session-id"
_HEADERS = {"accept": "application/json, text/event-stream", "content-type": "application/json"}


class HttpSession(Session):
    def __init__(self, server: ServerDefinition, secrets: Secrets) -> None:
        super().__init__()
        self._url = urls.parse(server.url)
        # The administrator has chosen the addresses that the URL names outright.
        named = map(str, hosts.networks(self._url.host))
        self.permitted = ops.Permitted(private=[*server.private, *named])
        own = {key.lower(): secrets.fill(text, self._url) for key, text in server.headers.items()}
        self._headers = client.with_login_encoded(own) | _HEADERS

    async def _ask(self, message: bytes) -> AsyncGenerator[bytes, None]:
        async with self._send("POST", message) as response:
            if self._version is None and _SESSION in response.headers:
                self._headers[_SESSION] = response.headers[_SESSION]
            kind = response.headers.get("content-type", "").partition(";")[0].strip().lower()
            if kind == "application/json":
                body, more = await response.read(MAX_BYTES)
                if more:
                    raise too_long()
                yield body
            elif kind == "text/event-stream":
                decoder, size = EventDecoder(lambda _: too_long()), 0
                async for piece in response.pieces():
                    if (size := size + len(piece)) > MAX_BYTES:
                        raise too_long()
                    for event in decoder.feed(piece):
                        yield event.data.encode()
                for event in decoder.finish():
                    yield event.data.encode()
            else:
                raise fault(f"it answered with {brief(kind)}; is `url` its MCP endpoint?")

    async def _tell(self, message: bytes) -> None:
        async with self._send("POST", message):
            pass

    async def aclose(self) -> None:
        with contextlib.suppress(ZinoError, TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                if self._unanswered and self._version:
                    params = {"requestId": self._unanswered}
                    with contextlib.suppress(ZinoError):
                        await self._tell(encoded(method="notifications/cancelled", params=params))
                if _SESSION in self._headers:
                    async with self._send("DELETE", b""):
                        pass

    @contextlib.asynccontextmanager
    async def _send(self, method: str, body: bytes) -> AsyncIterator[Response]:
        headers = self._headers | ({"mcp-protocol-version": self._version} if self._version else {})
        async with client.request(method, self._url, headers, body, self.permitted) as response:
            # A redirect too, which would take the headers where nobody has permitted.
            if not 200 <= response.status < 300:
                said, more = await response.read(_MAX_COMPLAINT)
                reason = "" if more else decoded(said)  # Half a secret wouldn't be masked.
                raise fault(f"it answered with status {response.status} {reason}".strip())
            yield response
