"""Runs a listener for each chat service, and keeps the daemon told of how they fare."""

import asyncio
import logging
import os
import sys
from pathlib import Path

from zino_common import files
from zino_common.errors import ZinoError
from zino_common.service import lifecycle
from zino_sdk.client.aio import Client, Request

from . import workspace
from .listener import Listener
from .retrying import DAEMON_SECONDS, Backoff
from .settings import Folders

log = logging.getLogger(__package__)


async def serve(folders: Folders, socket: str) -> None:
    if not (names := folders.configured()):
        advice = "run `sudo zino-cli bridge add telegram`"
        raise ZinoError("config", f"{folders.config}/bridge names no chat service; {advice}")
    stop, changed = lifecycle.begin(), asyncio.Event()
    with lifecycle.only_one_in(folders.state, "zino-bridge", "--state-dir"):
        for left in folders.state.iterdir():  # By a kill.
            if left.name.startswith(workspace.SPOOLED) or files.DRAFT.fullmatch(left.name):
                left.unlink()
        listeners = [Listener(name, folders, socket, changed.set) for name in names]
        work = (_report(listeners, socket, changed), *(each.run() for each in listeners))
        tasks = list(map(asyncio.create_task, work))
        log.info("serving %s", ", ".join(names))
        lifecycle.notify("READY=1")
        await stop.wait()
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)


async def _report(listeners: list[Listener], socket: str, changed: asyncio.Event) -> None:
    backoff, refusal = Backoff(DAEMON_SECONDS), None
    while True:
        try:
            async with Client(socket) as client:
                while True:
                    changed.clear()
                    services = [listener.hearing for listener in listeners]
                    held = [account for each in listeners for account in each.accounts()]
                    with client.open("bridge.report", services=services, accounts=held) as request:
                        await _until(changed, request)
                    backoff.reset()
        except ZinoError as error:
            if error.code != refusal:
                log.warning("%s", error)
            refusal = error.code
        await backoff.wait()


async def _until(changed: asyncio.Event, request: Request) -> None:
    """Raises if the request ends first."""
    ended = asyncio.create_task(request.result())
    ended.add_done_callback(lambda _: None if ended.cancelled() else changed.set())
    try:
        await changed.wait()
        if ended.done():
            ended.result()
    finally:
        ended.cancel()


def _main(config: str, state: str, socket: str) -> None:
    # To stderr also under systemd, since the journal's own library would take more memory.
    when = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s zino-bridge: "
    logging.basicConfig(format=f"{when}%(message)s", datefmt="%H:%M:%S")
    log.setLevel(logging.INFO)
    try:
        asyncio.run(serve(Folders(Path(config), Path(state)), socket))
    except ZinoError as error:
        sys.exit(f"zino-bridge: {error}")


if __name__ == "__main__":
    _main(*sys.argv[1:])
