"""The zino-exc of `zino-cli --here`. It serves one folder, which others may be serving too."""

import asyncio
import fcntl
import logging
import os
from collections.abc import Container

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.ops.here import OPEN_FOLDER, OpenFolder
from zino_common.prompt.record import Result
from zino_common.service.skeleton import serve
from zino_common.wire.operation import Nothing, Ticket
from zino_common.wire.peer import Request

from .here.folder import HereFolder
from .runner import Runner

log = logging.getLogger("zino_exc.here_service")

_RETRY_SECONDS = 0.1


class HereRunner(Runner):
    """A turn that may write has the folder to itself, or undo would mix it with another."""

    _holder: Ticket | None = None
    _read_only: Container[str] = ()

    async def open_folder(self, request: Request, wanted: OpenFolder) -> None:
        logging.getLogger("zino_exc").setLevel(logging.WARNING)  # It writes to a terminal.
        folder = HereFolder(wanted.folder)
        try:
            self._lock = os.open(folder.path, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise ZinoError("usage", f"cannot open {folder.path}: {error.strerror}") from None
        await self.configure(request, wanted.settings, folder)

    async def catalogue(self, request: Request, nothing: Nothing) -> ops.Catalogue:
        catalogue = await super().catalogue(request, nothing)
        self._read_only = {tool.name for tool in catalogue.tools if tool.read_only}
        return catalogue

    async def execute(self, request: Request, order: ops.Execute) -> Result:
        if order.call.name not in self._read_only and not self._hold(request.ticket):
            log.warning("waiting for another turn in this folder to end")
            while not self._hold(request.ticket):
                await asyncio.sleep(_RETRY_SECONDS)
        return await super().execute(request, order)

    async def end_turn(self, request: Request, nothing: Nothing) -> None:
        if self._holder:
            await super().end_turn(request, nothing)
            self._release()

    async def undo(self, request: Request, of: api.Undo) -> api.Changes:
        if self._holder or not self._hold(request.ticket):
            raise ZinoError("busy", "a turn is changing this folder; wait for it, or cancel it")
        try:
            return await self.workspace_ops.undo(request, of)
        finally:
            self._release()

    def leave(self) -> None:
        """If zino-cli was killed: record its turn now, before the user changes anything."""
        if self._holder:
            self.workspace_ops.history(self._holder).end()

    def _hold(self, ticket: Ticket) -> bool:
        if self._holder is None:
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            # After a power cut, a turn's changes can't be told from the user's since.
            self.workspace_ops.history(ticket).abandon()
        self._holder = ticket
        return True

    def _release(self) -> None:
        self._holder = None
        fcntl.flock(self._lock, fcntl.LOCK_UN)


if __name__ == "__main__":
    runner = HereRunner()
    try:
        serve(
            "exc",
            {
                OPEN_FOLDER: runner.open_folder,
                ops.CATALOGUE: runner.catalogue,
                ops.EXECUTE: runner.execute,
                ops.END_TURN: runner.end_turn,
                api.DIFF: runner.workspace_ops.diff,
                api.UNDO: runner.undo,
            },
        )
    finally:
        runner.leave()
