"""The only module that knows that connections on one host are Unix sockets. See service/tls."""

import asyncio
import contextlib
import os
import select
import socket
import stat
import struct
from collections.abc import Awaitable, Callable
from pathlib import Path

from ..errors import ZinoError

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Accept = Callable[[asyncio.StreamReader, asyncio.StreamWriter], Awaitable[None]]

_BACKLOG = 1024


def bind(path: Path) -> socket.socket:
    """A socket at `path` for its owner and group, in place of one that a dead process left."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_stale(path)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(path))
        path.chmod(0o660)
    except OSError as error:
        reason = error.strerror or error
        advice = "set `socket` to a short path in a folder that this user can write to"
        raise ZinoError("config", f"cannot listen on {path}: {reason}; {advice}") from None
    return listener


def _remove_stale(path: Path) -> None:
    if not os.path.lexists(path):
        return
    if not stat.S_ISSOCK(path.lstat().st_mode):
        raise ZinoError("config", f"{path} exists and is not a socket; set `socket` elsewhere")
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(str(path)) == 0:
            raise ZinoError("config", f"another zino-daemon is listening on {path}")
    path.unlink()


def is_local(end: socket.socket) -> bool:
    return end.family == socket.AF_UNIX


def _require_local(end: socket.socket) -> None:
    if not is_local(end):
        raise ZinoError("config", "this socket must be a Unix socket: ZINO speaks no plain TCP")


async def listen(listener: socket.socket, accept: Accept) -> asyncio.Server:
    _require_local(listener)
    # Python 3.13 removes the path when the server closes, but the path may be systemd's.
    return await asyncio.start_server(accept, sock=listener, backlog=_BACKLOG)


async def accept_waiting(listener: socket.socket) -> None:
    """Let the server that listens here accept all who are in its queue."""
    poller = select.poll()
    poller.register(listener, select.POLLIN)
    for _ in range(100):
        waiting = poller.poll(0)
        await asyncio.sleep(0.01)
        if not waiting:
            return


async def connect(path: Path) -> Streams:
    return await asyncio.open_unix_connection(path)


def pair() -> tuple[socket.socket, socket.socket]:
    """Both ends of a private connection, for a parent and its child."""
    return socket.socketpair()


async def adopt(connected: socket.socket) -> Streams:
    _require_local(connected)
    return await asyncio.open_unix_connection(sock=connected)


def peer_uid(writer: asyncio.StreamWriter) -> int:
    """Who is at the other end, by the kernel's word."""
    layout = struct.Struct("iII")
    connected = writer.get_extra_info("socket")
    _, uid, _ = layout.unpack(
        connected.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, layout.size)
    )
    return int(uid)


def abort(writer: asyncio.StreamWriter) -> None:
    """End the connection now, though `hangup` may hold a duplicate of its descriptor."""
    if connected := writer.get_extra_info("socket"):
        with contextlib.suppress(OSError), connected.dup() as own:
            own.shutdown(socket.SHUT_RDWR)
    writer.transport.abort()


async def hangup(writer: asyncio.StreamWriter) -> None:
    """Wait until the other end has closed altogether, not just its writing side.

    Reading shows both as the end of the stream. Only EPOLLHUP tells them apart.
    """
    if writer.is_closing():
        return
    loop = asyncio.get_running_loop()
    gone = asyncio.Event()
    # A duplicate, since epoll silently forgets a descriptor that asyncio closes on a write error.
    with select.epoll() as poller, contextlib.closing(writer.get_extra_info("socket").dup()) as own:
        poller.register(own, 0)
        loop.add_reader(poller.fileno(), gone.set)
        try:
            await gone.wait()
        finally:
            loop.remove_reader(poller.fileno())
