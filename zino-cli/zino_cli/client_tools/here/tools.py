"""Plays the daemon's part towards a private zino-exc, and passes each of its needs on."""

import asyncio
import binascii
import contextlib
from collections.abc import Iterator
from concurrent.futures import CancelledError
from dataclasses import asdict

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.files import pieces
from zino_common.ops.here import Folder
from zino_common.prompt.record import Call, Result
from zino_common.typed import decode
from zino_common.wire.operation import Nothing, Ticket
from zino_common.wire.peer import Handlers, Request
from zino_sdk.client.calls import ClientCall, Outcome
from zino_sdk.client.protocol import Fields

from ...terminal.keyboard import terminal_taken
from ...terminal.output import complain, visible
from ...user_files import bundles, definitions
from . import private_exc

_OFFERED = ("name", "description", "parameters", "examples", "core", "read_only", "outside")


@contextlib.contextmanager
def started(folder: Folder) -> Iterator["Here"]:
    here = Here()
    handlers: Handlers = {ops.PERMIT: here.permit, ops.FETCH_BUNDLE: here.fetch_bundle}
    with private_exc.started(folder, handlers) as here.exc:
        yield here


class Here:
    exc: private_exc.PrivateExc

    def __init__(self) -> None:
        self._bundles: dict[str, bytes] = {}
        self._running: dict[str, ClientCall] = {}

    def offer(self) -> Fields:
        """`ClientTools`, made anew for each turn, as the user's own tools may have changed."""
        layers = definitions.of_user(), definitions.of_folder()
        self._bundles = bundles.packed({"user": layers[0], "folder": layers[1]})
        catalogue = self.exc.call(ops.CATALOGUE, Nothing(), self._ticket("-"))
        tools = ({key: tool[key] for key in _OFFERED} for tool in map(asdict, catalogue.tools))
        asking = [tool | {"asks": True} for tool in tools]
        return {"tools": asking, "environment": catalogue.environment or None}

    def run(self, call: ClientCall) -> Outcome:
        self._running[call.event.handle] = call
        try:
            running = self.exc.submit(self._execute(call))
            call.on_cancel(running.cancel)
            result = running.result()
        except CancelledError:
            return Outcome(False, "The call was cancelled.")
        finally:
            del self._running[call.event.handle]
        return Outcome(result.ok, result.text, result.exit_status, result.images)

    def end_turn(self, turn_id: str) -> None:
        try:
            self.exc.call(ops.END_TURN, Nothing(), self._ticket("-", turn_id))
        except ZinoError as error:
            complain(f"this turn can't be undone: {error}")

    async def permit(self, request: Request, need: ops.Need) -> ops.Permitted:
        call = self._running.get(request.ticket.key)
        if call is None or need.kind not in ("call", "host", "named"):
            raise ZinoError("forbidden", "that can't be had with --here")
        fields = {key: value for key, value in vars(need).items() if key != "call_id"}
        return decode(ops.Permitted, await asyncio.to_thread(call.permit, **fields))

    async def fetch_bundle(self, request: Request, digest: str) -> None:
        for piece in pieces(self._bundles[digest]):
            await request.emit(api.Data(binascii.b2a_base64(piece, newline=False).decode()))

    async def _execute(self, call: ClientCall) -> Result:
        event = call.event
        order = ops.Execute(
            Call(event.call_id, event.name, event.arguments),
            event.output_bytes,
            executor=event.executor,
            skills=event.skills,
        )
        ticket = self._ticket(event.handle, event.turn_id)
        with self.exc.peer.stream(ops.EXECUTE, order, ticket) as stream:
            async for start in stream:
                if start.warning:
                    await asyncio.to_thread(_warn, start.warning)
                await asyncio.to_thread(call.started, start.description)
            return await stream.result()

    def _ticket(self, key: str, turn_id: str | None = None) -> Ticket:
        return self.exc.ticket(key, turn_id, list(self._bundles))


def _warn(warning: str) -> None:
    with terminal_taken():
        complain(visible(warning))
