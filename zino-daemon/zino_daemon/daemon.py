"""Starts the daemon's parts, reloads them and stops them."""

import asyncio
import contextlib
import fcntl
import logging
import signal
from collections.abc import Iterator
from pathlib import Path

from zino_common.errors import ZinoError
from zino_common.service import lifecycle
from zino_common.wire import transport

from . import expiry
from .access import service_handlers
from .front.listener import FrontDoor
from .instruments_folder import InstrumentsFolder
from .jobs.scheduler import Scheduler
from .knowledge_folder import KnowledgeFolder
from .parts import Parts
from .services.registry import Services
from .services.tickets import Tickets
from .turn.intake import NO_MODEL
from .turn.turns import Turns

log = logging.getLogger(__name__)


async def run(config_path: Path, standalone: bool) -> None:
    stop = lifecycle.begin()
    hangup = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hangup.set)
    services = Services(config_path, standalone)
    directory = Path(services.settings.state_dir, "daemon")
    async with contextlib.AsyncExitStack() as stack:
        stack.enter_context(_only_daemon_in(directory))
        parts = Parts(services, Tickets(), directory)
        await parts.database.execute("PRAGMA secure_delete = ON")
        services.handlers = service_handlers(parts)
        turns = Turns(parts)
        parts.scheduler = Scheduler(parts, turns, config_path.parent / "jobs")
        door = FrontDoor(parts, turns)
        stack.push_async_callback(services.stop)
        await services.start()
        await turns.recover()
        await parts.scheduler.start()

        listener = lifecycle.activated_socket()
        path = None
        if listener is None:
            path = Path(services.settings.socket)
            listener = transport.bind(path)
            stack.callback(path.unlink, missing_ok=True)
        server = await transport.listen(listener, door.attend)
        reloading = asyncio.create_task(_reload_when(hangup, services))
        indexing = asyncio.create_task(_follow_folders(parts, config_path, directory))
        expiring = asyncio.create_task(expiry.run(parts, turns))
        checking = asyncio.create_task(parts.tokens.watch_accounts())
        state = "ready" if services.settings.models else NO_MODEL
        log.info("listening on %s; %s", listener.getsockname(), state)
        lifecycle.notify("READY=1")

        await stop.wait()
        lifecycle.notify("STOPPING=1")
        reloading.cancel()
        expiring.cancel()
        checking.cancel()
        indexing.cancel()
        if path:  # Nobody else will accept those who have connected already, as systemd would.
            path.unlink(missing_ok=True)
            await transport.accept_waiting(listener)
        server.close()
        await door.drain()
        await parts.scheduler.stop()
        await turns.stop()
        await door.close()


async def _follow_folders(parts: Parts, config_path: Path, directory: Path) -> None:
    kinds = (KnowledgeFolder, InstrumentsFolder)
    await asyncio.gather(*(kind(parts, config_path, directory).follow() for kind in kinds))


async def _reload_when(asked: asyncio.Event, services: Services) -> None:
    while await asked.wait():
        asked.clear()
        with contextlib.suppress(ZinoError):  # `reload` has logged it.
            await services.reload()


@contextlib.contextmanager
def _only_daemon_in(directory: Path) -> Iterator[None]:
    """A second daemon would take this one's running turns for abandoned, and run them again."""
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock = (directory / "lock").open("w")
    except OSError as error:
        advice = "set `state_dir` to a folder that this user can write to"
        raise ZinoError("config", f"cannot use {directory}: {error.strerror}; {advice}") from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ZinoError("config", f"another zino-daemon is using {directory.parent}") from None
        yield
