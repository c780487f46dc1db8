"""Lends a folder: plays the daemon's part towards a private zino-exc, and passes each need on."""

import asyncio
import binascii
import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from dataclasses import asdict
from weakref import WeakSet

from zino_common import ops
from zino_common.errors import ZinoError
from zino_common.ops.here import Folder
from zino_common.prompt.record import Call, Result
from zino_common.roles import bundles
from zino_common.typed import decode
from zino_common.wire.operation import Nothing, Ticket
from zino_common.wire.peer import Handlers, Request

from .. import own_files, terminal
from ..client import Event
from ..output import complain, visible
from . import Errand, Outcome, private_exc

_LENT = ("name", "description", "parameters", "examples", "core", "read_only", "outside")


@contextlib.contextmanager
def lending(folder: Folder) -> Iterator["Here"]:
    here = Here()
    handlers: Handlers = {ops.PERMIT: here.permit, ops.FETCH_BUNDLE: here.fetch_bundle}
    with private_exc.started(folder, handlers) as here.exc:
        yield here


class Here:
    exc: private_exc.PrivateExc

    def __init__(self) -> None:
        self._catalogue = ops.Catalogue()
        self._bundles: dict[str, bytes] = {}
        self._running: dict[str, tuple[Errand, Future[Result]]] = {}
        self._cancelled = WeakSet[Errand]()
        self._lock = threading.Lock()

    def tools(self) -> list[Event]:
        self._bundles = own_files.packed()
        self._catalogue = self.exc.call(ops.CATALOGUE, Nothing(), self._ticket("-"))
        tools = map(asdict, self._catalogue.tools)
        return [{key: tool[key] for key in _LENT} | {"asks": True} for tool in tools]

    def environment(self) -> dict[str, str]:
        return self._catalogue.environment

    def run(self, errand: Errand) -> Outcome:
        handle = errand.call["handle"]
        try:
            with self._lock:
                if errand in self._cancelled:
                    raise CancelledError
                running = self.exc.submit(self._execute(errand))
                self._running[handle] = errand, running
            result = running.result()
        except CancelledError:
            return Outcome(False, "The call was cancelled.")
        finally:
            self._running.pop(handle, None)
        return Outcome(result.ok, result.text, result.exit_status, list(map(vars, result.images)))

    def cancel(self, errand: Errand) -> None:
        with self._lock:
            self._cancelled.add(errand)
            if running := self._running.get(errand.call["handle"]):
                running[1].cancel()

    def end_turn(self, turn_id: str) -> None:
        try:
            self.exc.call(ops.END_TURN, Nothing(), self._ticket("-", turn_id))
        except ZinoError as error:
            complain(f"this turn can't be undone: {error}")

    async def permit(self, request: Request, need: ops.Need) -> ops.Permitted:
        with self._lock:
            running = self._running.get(request.ticket.key)
        if running is None or need.kind not in ("call", "host", "named"):
            raise ZinoError("forbidden", "that can't be had with --here")
        fields = {key: value for key, value in vars(need).items() if key != "call_id"}
        return decode(ops.Permitted, await asyncio.to_thread(running[0].permit, **fields))

    async def fetch_bundle(self, request: Request, wanted: ops.FetchBundle) -> Nothing:
        for piece in bundles.pieces(self._bundles[wanted.digest]):
            await request.emit(ops.BundlePiece(binascii.b2a_base64(piece, newline=False).decode()))
        return Nothing()

    async def _execute(self, errand: Errand) -> Result:
        call = errand.call
        order = ops.Execute(
            Call(call["call_id"], call["name"], call["arguments"]),
            call["output_bytes"],
            executor=call.get("executor"),
            skills=call.get("skills"),
        )
        ticket = self._ticket(call["handle"], call["turn_id"])
        with self.exc.peer.stream(ops.EXECUTE, order, ticket) as stream:
            async for start in stream:
                if start.warning:
                    await asyncio.to_thread(_warn, start.warning)
                await asyncio.to_thread(errand.started, start.description)
            return await stream.result()

    def _ticket(self, key: str, turn_id: str | None = None) -> Ticket:
        return self.exc.ticket(key, turn_id, list(self._bundles))


def _warn(warning: str) -> None:
    with terminal.taken():
        complain(visible(warning))
