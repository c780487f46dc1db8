"""A call of a client tool, in a thread of its own, for the blocking driver."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from zino_common import api
from zino_common.errors import ZinoError

from .blocking import Client


class Outcome(NamedTuple):
    ok: bool
    text: str
    exit_status: int | None = None
    images: Sequence[object] = ()


class ClientCall:
    """It begins at once, and sends what `run` returns. Any thread may use it."""

    def __init__(
        self, event: api.ToolCall, socket: str, run: Callable[[ClientCall], Outcome]
    ) -> None:
        self.event = event
        self.cancelled = threading.Event()
        self._socket = socket
        self._on_cancel: list[Callable[[], object]] = []
        self._thread = threading.Thread(target=self._run, args=[run], daemon=True)
        self._thread.start()

    def permit(self, kind: str, **need: object) -> api.Permitted:
        """For a tool that `asks`. May wait for a person; raises ZinoError unless allowed."""
        permitted: api.Permitted = self._tell("tool.permit", kind=kind, **need)
        return permitted

    def started(self, description: str) -> None:
        self._tell("tool.started", description=description)

    def look_as_root(self) -> Outcome:
        """For one of ZINO's looking tools. Raises ZinoError unless root has listed it."""
        looked = self._tell("tool.look")
        return Outcome(looked.ok, looked.text)

    def on_cancel(self, stop: Callable[[], object]) -> None:
        """It runs at once if the call is cancelled already, and may run twice."""
        self._on_cancel.append(stop)
        if self.cancelled.is_set():
            stop()

    def cancel(self) -> None:
        self.cancelled.set()
        for stop in self._on_cancel:
            stop()

    def done(self) -> bool:
        return not self._thread.is_alive()

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _run(self, run: Callable[[ClientCall], Outcome]) -> None:
        outcome = Outcome(False, "The call failed in its client, which is a bug.")
        try:
            outcome = run(self)
        finally:
            # If this fails the turn is over, and its own connection says why.
            with contextlib.suppress(ZinoError):
                self._tell("tool.result", **outcome._asdict())
            self.cancel()  # A permit that it asked for in another thread may still wait.

    def _tell(self, op: str, **fields: object) -> Any:
        """On a connection of its own, as the turn's is in the middle of a request."""
        with Client(self._socket) as client:
            self.on_cancel(client.hang_up)
            if self.cancelled.is_set():
                raise ZinoError("cancelled", "the call is over")
            return client.open(op, handle=self.event.handle, **fields).result(None)
