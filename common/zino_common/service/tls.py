"""Connections between hosts: TCP, and only ever under mutual TLS. Imported only where used.

The handshake agrees on the private protocol, by ALPN. The first release knows nothing of that.
After it the service says one line, `zino VERSION`, or `busy` or `refused` and a reason.
"""

import asyncio
import contextlib
import logging
import math
import os
import socket
import ssl
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, cast

from .. import __version__
from ..errors import ZinoError, brief
from ..policy import hosts
from ..wire.transport import Accept, Streams
from . import certificates
from .certificates import DAEMON, Identity

log = logging.getLogger(__name__)

SILENCE_SECONDS = 10
"""After how long without a sign of life from the other host each side gives the link up."""

_HANDSHAKE_SECONDS = 5
_MAX_HANDSHAKES = 128
_RECHECK_SECONDS = 5
_WARNING_SECONDS = 1
_RECORD_BYTES = 16 * 1024
_UPGRADE = "install the same release on both hosts, and restart both"


class _Session(asyncio.StreamReaderProtocol):
    """TLS under a pair of streams.

    asyncio's own is lost to a process that imported `without_tls`, and hangs up on a bad
    certificate without the alert that tells the other side what is wrong.
    """

    def __init__(
        self, context: ssl.SSLContext, on_connect: Callable[["_Session"], None] | None = None
    ) -> None:
        self.reader = asyncio.StreamReader()
        super().__init__(self.reader)
        self._on_connect = on_connect
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=bool(on_connect))
        self._handshake_done = asyncio.Event()
        self._trusted = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.link = cast(asyncio.Transport, transport)
        self.host = str((transport.get_extra_info("peername") or ["a host that has gone"])[0])
        _watch(transport.get_extra_info("socket"))
        self.data_received(b"")
        if self._on_connect:
            self._on_connect(self)

    def data_received(self, data: bytes) -> None:
        self._incoming.write(data)
        failure: OSError | None = None
        try:
            if not self._handshake_done.is_set():
                self._tls.do_handshake()
                self._handshake_done.set()
            while plain := self._tls.read(_RECORD_BYTES):
                self.reader.feed_data(plain)
            failure = ConnectionError("the connection was closed")
        except ssl.SSLWantReadError:
            pass
        except ssl.SSLError as error:
            failure = error
        self._flush()
        if failure:
            self._fail(failure)
            self.link.abort()

    def eof_received(self) -> bool:
        super().eof_received()
        return False

    def connection_lost(self, error: Exception | None) -> None:
        if isinstance(error, OSError) and self._trusted:
            if not isinstance(error, ConnectionError):
                log.warning("the link to %s is cut: %s", self.host, error.strerror)
            error = ConnectionError(error.errno, error.strerror)
        if not self._handshake_done.is_set():
            self._fail(error or ConnectionError("the connection was closed"))
        super().connection_lost(error)

    def _fail(self, error: Exception) -> None:
        self.reader.set_exception(error)
        self._handshake_done.set()

    @property
    def same_protocol(self) -> bool:
        return self._tls.selected_alpn_protocol() is not None

    def send(self, data: bytes) -> None:
        if not self.link.is_closing():
            self._tls.write(data)
            self._flush()

    def _flush(self) -> None:
        if self._outgoing.pending:
            self.link.write(self._outgoing.read())

    async def secure(self, name: str, identity: Identity) -> Streams:
        """The streams, once the other end has proved to be `name`, and while that proof holds."""
        await self._handshake_done.wait()
        if error := self.reader.exception():
            raise error
        try:
            certificates.require(name, self._tls)
        except ssl.SSLError as wrong:
            raise _WrongPeer(wrong.strerror) from None
        self._trusted = True
        self._recheck(identity)
        return self.reader, _Writer(self)

    def _recheck(self, identity: Identity) -> None:
        if self.link.is_closing():
            return
        if why := identity.why_untrusted(self._tls):
            log.warning("ending the link to %s: %s", self.host, why)
            self.link.abort()
        else:
            asyncio.get_running_loop().call_later(_RECHECK_SECONDS, self._recheck, identity)


class _WrongPeer(OSError):
    """Its certificate is sound, but another's."""


class _Writer(asyncio.StreamWriter):
    def __init__(self, session: _Session) -> None:
        super().__init__(session.link, session, session.reader, asyncio.get_running_loop())
        self._session = session

    def write(self, data: Any) -> None:
        self._session.send(data)


def _watch(connected: socket.socket) -> None:
    """Have the kernel notice a cut link, whether or not anything is being sent."""
    connected.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in (
        (socket.TCP_NODELAY, 1),
        (socket.TCP_KEEPIDLE, 2),
        (socket.TCP_KEEPINTVL, 1),
        (socket.TCP_USER_TIMEOUT, SILENCE_SECONDS * 1000),
    ):
        connected.setsockopt(socket.IPPROTO_TCP, option, value)


async def connect(address: str, service: str, identity: Identity) -> Streams:
    """Raises OSError if another try may help, and ZinoError if only an administrator can."""
    identity.check()
    context = identity.context()
    host, port = hosts.split(address)
    loop = asyncio.get_running_loop()
    with contextlib.ExitStack() as on_failure:
        try:
            async with asyncio.timeout(_HANDSHAKE_SECONDS):
                link, session = await loop.create_connection(
                    lambda: _Session(context), host, port or 0
                )
                on_failure.callback(link.abort)
                reader, writer = await session.secure(service, identity)
                greeting = await reader.readline()
        except (_WrongPeer, ssl.SSLCertVerificationError) as error:
            problem = f"the certificate at {address} is refused: {certificates.reason(error)}"
            raise ZinoError("config", problem) from None
        except ssl.SSLError as error:
            why = certificates.reason(error)
            about_ours = "alert" in why and ("certificate" in why or "unknown ca" in why)
            problem = "refuses the daemon's certificate" if about_ours else "speaks no TLS 1.3"
            raise ZinoError("config", f"{address} {problem} ({why})") from None
        except TimeoutError:
            raise OSError(f"no answer within {_HANDSHAKE_SECONDS} seconds") from None
        except ConnectionError as error:  # asyncio words it "Connect call failed".
            raise OSError(os.strerror(error.errno) if error.errno else str(error)) from None
        except ValueError:
            raise ZinoError("config", f"what answers at {address} is no part of ZINO") from None
        if not session.same_protocol:
            problem = f"{address} runs another release of ZINO than the daemon"
            raise ZinoError("config", f"{problem}; {_UPGRADE}")
        _accept_greeting(greeting.decode(errors="replace"), address)
        on_failure.pop_all()
    return reader, writer


def _accept_greeting(line: str, address: str) -> None:
    word, _, rest = line.strip().partition(" ")
    if not line:
        raise OSError("the connection was closed")
    if word == "busy":
        raise OSError(f"it serves another daemon, at {brief(rest)}")
    if word != "zino":
        raise ZinoError("config", f"{address} refuses the daemon: {brief(rest, 200)}")
    if rest != __version__:
        problem = f"{address} runs version {brief(rest)}, and the daemon {__version__}"
        raise ZinoError("config", f"{problem}; {_UPGRADE}")


def bind(address: str) -> socket.socket:
    host, port = hosts.split(address)
    try:
        if port is None:
            raise OSError("write HOST:PORT, as in 0.0.0.0:7464")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=_MAX_HANDSHAKES)
    except (OSError, OverflowError) as error:
        raise ZinoError("config", f"cannot listen on {brief(address)}: {error}") from None


async def listen(listener: socket.socket, identity: Identity, accept: Accept) -> asyncio.Server:
    """`accept` gets only the daemon, and one at a time. Nobody else is ever seen by it."""
    server = _Listener(identity, accept)
    loop = asyncio.get_running_loop()
    return await loop.create_server(server.session, sock=listener, backlog=_MAX_HANDSHAKES)


class _Listener:
    def __init__(self, identity: Identity, accept: Accept) -> None:
        self._identity = identity
        self._context = identity.context()
        self._accept = accept
        self._unverified: list[_Session] = []
        self._daemon: _Session | None = None
        self._tasks: set[asyncio.Task[None]] = set()
        self._warned_at = -math.inf

    def session(self) -> _Session:
        try:
            self._context = self._identity.context()
        except ZinoError as error:
            self._warn(f"kept the old certificate: {error}")
        return _Session(self._context, self._arrive)

    def _arrive(self, session: _Session) -> None:
        self._unverified.append(session)
        if len(self._unverified) > _MAX_HANDSHAKES:
            # The host with the most gives way, so that a crowd can't keep the daemon out.
            [(host, _)] = Counter(each.host for each in self._unverified).most_common(1)
            oldest = next(each for each in self._unverified if each.host == host)
            self._unverified.remove(oldest)
            oldest.link.abort()
        task = asyncio.create_task(self._serve(session))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: session.link.abort())

    async def _serve(self, session: _Session) -> None:
        try:
            async with asyncio.timeout(_HANDSHAKE_SECONDS):
                streams = await session.secure(DAEMON, self._identity)
        except OSError as error:
            if isinstance(error, _WrongPeer):
                session.send(b"refused its certificate does not name zino-daemon\n")
            return self._warn(f"refused {session.host}: {certificates.reason(error)}")
        finally:
            with contextlib.suppress(ValueError):
                self._unverified.remove(session)
        if not session.same_protocol:
            problem = f"the daemon is of another release of ZINO than this service; {_UPGRADE}"
            session.send(f"refused {problem}\n".encode())
            return self._warn(f"refused {session.host}: {problem}")
        # A service has one configuration, and its process ends with the daemon that gave it.
        if self._daemon:
            return session.send(f"busy {self._daemon.host}\n".encode())
        self._daemon = session
        session.send(f"zino {__version__}\n".encode())
        return await self._accept(*streams)

    def _warn(self, message: str) -> None:
        if time.monotonic() - self._warned_at >= _WARNING_SECONDS:
            self._warned_at = time.monotonic()
            log.warning("%s", message)
