"""Requests to one chat service, each on a connection of its own.

On h11 itself: httpx or aiohttp would take more memory than all the rest of the bridge.
"""

import asyncio
import contextlib
import json
import os
import re
import ssl
from asyncio import sslproto
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, BinaryIO
from urllib.parse import quote, urlsplit

import h11

from zino_common import __version__
from zino_common.errors import ZinoError, clipped
from zino_common.escaping import escaped
from zino_common.wire.dialer import BROKEN, Dialer, why
from zino_common.wire.http import PIECE, HttpConnection, Response

from .service import Trouble

SECONDS = 30
"""Of silence, after which a connection counts as dead."""
MAX_DOCUMENT = 8 * 1024 * 1024
_MAX_FILE_SECONDS = 600
_MAX_DEPTH = 64
_MAX_WAIT = 24 * 3600

# Each open connection holds a buffer of this size, which is otherwise 256 KiB.
sslproto.SSLProtocol.max_size = 32 * 1024

Body = Sequence[bytes | BinaryIO]


class TooLarge(Trouble):
    pass


@dataclass
class Answer:
    status: int
    document: dict[str, Any]
    """Empty if the body is no JSON object, as on a proxy's error page."""
    wait: float | None = None


class Client:
    def __init__(
        self, url: str, ca_file: str | None, *, token: str | None, secrets: Iterable[str] = ()
    ) -> None:
        """`token` is sent as a bearer's. Neither it nor any of `secrets` appears in a Trouble."""
        try:
            self._dialer = Dialer(url, "", lambda: _certificates(ca_file), SECONDS)
        except ValueError:
            raise Trouble("`url` must be an http:// or https:// address", lasting=True) from None
        except ZinoError as error:
            raise Trouble(error.message, lasting=True) from None
        if self._dialer.origin.login("Authorization"):
            raise Trouble("`url` must hold no password; give a token instead", lasting=True)
        if token and not re.fullmatch("[!-~]+", token):
            raise Trouble("the token has a space or a character that no token has", lasting=True)
        self.name, self._ca_file = self._dialer.origin.authority, ca_file
        self._base = quote(urlsplit(url).path.rstrip("/"), "/%")
        self._headers = {"Host": self.name, "User-Agent": f"zino/{__version__}"}
        self._headers |= {"Connection": "close", **self._dialer.logins}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._secrets = sorted(filter(None, [token, *secrets]), key=len, reverse=True)

    async def call(
        self, method: str, path: str, document: object = None, seconds: float = SECONDS
    ) -> Answer:
        body = [] if document is None else [encoded(document)]
        return await self.send(method, path, body, "application/json", seconds)

    async def send(
        self, method: str, path: str, body: Body, media_type: str, seconds: float = SECONDS
    ) -> Answer:
        headers = {"Content-Type": media_type} if body else {}
        async with self.request(method, path, headers, body, seconds) as response:
            return await self.answer(response)

    async def download(self, source: str, path: str, limit: int, hops: int = 1) -> Answer:
        """A service may keep its files on another server, which gets no token."""
        async with self.request("GET", source, {}, [], SECONDS) as response:
            location = response.headers.get("location", "")
            moved = re.fullmatch(r"(https://[\w.:-]+)(/[!-~]*)", location)
            if moved and hops and response.status in (302, 307, 308):
                other = Client(moved[1], self._ca_file, token=None, secrets=self._secrets)
                return await other.download(moved[2], path, limit, hops - 1)
            if response.status != 200:
                return await self.answer(response)
            try:
                async with asyncio.timeout(_MAX_FILE_SECONDS):
                    with open(path, "wb") as file:
                        async for piece in self.pieces(response, SECONDS):
                            if file.tell() + len(piece) > limit:
                                problem = f"the file is larger than {limit // 10**6} MB"
                                raise TooLarge(problem, lasting=True)
                            file.write(piece)
            except OSError as error:
                raise Trouble(f"cannot save the file: {error.strerror or 'too slow'}") from None
        return Answer(200, {})

    @contextlib.asynccontextmanager
    async def request(
        self, method: str, path: str, headers: Mapping[str, str], body: Body, seconds: float
    ) -> AsyncIterator[Response]:
        """`path` is already quoted."""
        fields = {**self._headers, **headers}
        if method != "GET":
            fields["Content-Length"] = str(sum(map(_size, body)))
        try:
            with self._explained("cannot reach"):
                wire = await self._dialer.connect()
        except Trouble as trouble:
            trouble.unsent = True
            raise
        try:
            with self._explained("got no answer from"):
                target = self._dialer.prefix + self._base + path
                head = h11.Request(method=method, target=target, headers=[*fields.items()])
                await _write(wire, head, body)
                async with asyncio.timeout(seconds):
                    response = await wire.response()
            yield response
        finally:
            wire.writer.transport.abort()

    async def pieces(self, response: Response, seconds: float) -> AsyncIterator[bytes]:
        pieces = response.pieces()
        while True:
            with self._explained("lost the connection to"):
                async with asyncio.timeout(seconds):
                    piece = await anext(pieces, None)
            if piece is None:
                return
            yield piece

    async def answer(self, response: Response) -> Answer:
        with self._explained("lost the connection to"):
            async with asyncio.timeout(4 * SECONDS):
                body, is_cut = await response.read(MAX_DOCUMENT)
        if is_cut:
            raise TooLarge(f"{self.name} answered with more than {MAX_DOCUMENT >> 20} MiB")
        wait = response.headers.get("retry-after", "")
        return Answer(response.status, decoded(body), float(wait) if wait.isdecimal() else None)

    def refusal(self, answer: Answer, said: object, advice: str = "") -> Trouble:
        """`said` is the service's own explanation. What refuses without one is only in its way."""
        status = answer.status
        if not said and status < 500 and status not in (413, 429):
            advice = "it redirects, so set `url` to where it leads" if status // 100 == 3 else ""
            advice = advice or "is `url` right?"
        text = f"{self.name} answered {status}" + (f" ({self.told(said)})" if said else "")
        refused = bool(said) and 400 <= status < 500 and status not in (401, 408, 409, 429)
        trouble = Trouble(
            f"{text}; {advice}" if advice else text,
            lasting=refused or status == 413,
            wait=None if answer.wait is None else min(answer.wait, _MAX_WAIT),
        )
        trouble.unsent = status in (401, 429)  # A revoked token is no message's fault.
        return trouble

    def told(self, said: object) -> str:
        text = str(said)
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]").replace(quote(secret, ""), "[hidden]")
        return escaped(clipped(text, 200), kept="")

    @contextlib.contextmanager
    def understood(self) -> Iterator[None]:
        """Around code that reads an answer."""
        try:
            yield
        except MALFORMED:
            raise Trouble(f"{self.name} gave a malformed answer; is `url` right?") from None

    @contextlib.contextmanager
    def _explained(self, failed: str) -> Iterator[None]:
        try:
            yield
        except ssl.SSLCertVerificationError as error:
            problem = f"{self.name} has a certificate that isn't trusted ({error.verify_message})"
            raise Trouble(f"{problem}; for a private authority, set `ca_file`") from None
        except TimeoutError:
            raise Trouble(f"{failed} {self.name}: it was silent for too long") from None
        except BROKEN as error:
            # h11 would quote the request or the response.
            reason = why(error) if isinstance(error, OSError) else "cut short, or not HTTP"
            raise Trouble(f"{failed} {self.name}: {self.told(reason)}") from None


MALFORMED = (LookupError, TypeError, ValueError, AttributeError)
"""What reading a document of the wrong form raises."""


def encoded(document: object) -> bytes:
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def decoded(body: bytes) -> dict[str, Any]:
    try:
        document = json.loads(_shallow(body.decode(errors="replace")))
        if re.search(rb"\\u[dD]", body):  # Half of a surrogate pair could not be stored.
            document = json.loads(encoded(document))
    except ValueError:
        return {}
    return document if isinstance(document, dict) else {}


def _shallow(text: str) -> str:
    """JSON with null for what is nested too deeply, so that no stranger's message spoils it all."""
    kept, start, depth = [], 0, 0
    for token in re.finditer(r'"(?>[^"\\]++|\\.)*+"?|([\[{])|([\]}])', text):
        if token[1] and (depth := depth + 1) == _MAX_DEPTH:
            kept += [text[start : token.start()], "null"]
            start = len(text)
        elif token[2] and (depth := max(depth - 1, 0)) == _MAX_DEPTH - 1:
            start = token.end()
    return "".join(kept) + text[start:]


def opened(path: str, limit: int) -> BinaryIO:
    """A file to upload."""
    try:
        if os.path.getsize(path) > limit:
            raise TooLarge(f"the file is larger than {limit // 10**6} MB", lasting=True)
        return open(path, "rb")
    except OSError as error:
        raise Trouble(f"cannot read the file: {error.strerror}", lasting=True) from None


def _size(part: bytes | BinaryIO) -> int:
    return len(part) if isinstance(part, bytes) else os.fstat(part.fileno()).st_size


async def _write(wire: HttpConnection, head: h11.Request, body: Body) -> None:
    await wire.send(head)
    for part in body:
        for piece in [part] if isinstance(part, bytes) else _contents(part):
            async with asyncio.timeout(SECONDS):
                await wire.send(h11.Data(data=piece))
    await wire.send(h11.EndOfMessage())


def _contents(file: BinaryIO) -> Iterator[bytes]:
    file.seek(0)
    while piece := file.read(PIECE):
        yield piece


@cache
def _certificates(ca_file: str | None) -> ssl.SSLContext:
    """The system's authorities are read from their folder as needed: all would take 1.4 MB."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(
            ca_file or os.environ.get("SSL_CERT_FILE"),
            os.environ.get("SSL_CERT_DIR") or "/etc/ssl/certs",
        )
    except OSError as error:
        raise Trouble(f"cannot use the ca_file {ca_file}: {error}") from None
    return context
