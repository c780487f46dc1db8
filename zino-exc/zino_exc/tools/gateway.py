"""Serves the connections that a sandbox makes to its proxy's port, in the name of a call."""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable, Callable, Iterator

from zino_common import ops
from zino_common.errors import ZinoError

from ..sandbox.sandbox import Sandbox
from .invocation import Declined

Ask = Callable[[str], Awaitable[ops.Permitted]]

_MAX_CONNECTIONS = 128
_MAX_HOSTS = 64
"""For one call. Its clock stops for each, so they must run out."""
_MAX_REFUSALS = 5
_OWN_SERVER = "A server in the sandbox itself is reached as localhost, not as 127.0.0.1."


class Gateway:
    def __init__(self) -> None:
        self._ask: Ask | None = None
        self._answers: dict[str, asyncio.Future[ops.Permitted]] = {}
        self._connections: set[asyncio.Task[None]] = set()
        self._refusals: list[str] = []

    @contextlib.contextmanager
    def serving(self, box: Sandbox) -> Iterator[None]:
        loop, self._box = asyncio.get_running_loop(), box
        if box.listener:
            loop.add_reader(box.listener, self._accept, box.listener)
        try:
            yield
        finally:
            if box.listener:
                loop.remove_reader(box.listener)
            self._hang_up()

    @contextlib.contextmanager
    def during_call(self, ask: Ask) -> Iterator[None]:
        """Connections are made, and last, only within this."""
        self._ask = ask
        try:
            yield
        finally:
            self._ask = None
            self._hang_up()

    def take_refusals(self) -> list[str]:
        refusals, self._refusals = self._refusals, []
        return [f"[not connected: {refusal}]" for refusal in refusals]

    def _hang_up(self) -> None:
        for connection in self._connections:
            connection.cancel()
        for answer in self._answers.values():
            answer.cancel()
        self._answers = {}

    def _accept(self, listener: socket.socket) -> None:
        with contextlib.suppress(OSError):
            connection, _ = listener.accept()
            if len(self._connections) >= _MAX_CONNECTIONS:
                return connection.close()
            task = asyncio.create_task(self._serve(connection))
            self._connections.add(task)
            task.add_done_callback(self._connections.discard)
        return None

    async def _serve(self, connection: socket.socket) -> None:
        from ..network import proxy

        reader, writer = await asyncio.open_connection(sock=connection)
        if refusal := await proxy.serve(reader, writer, self._permit):
            refusal += f" {_OWN_SERVER}" if "127.0.0.1" in refusal else ""
            if refusal not in self._refusals and len(self._refusals) < _MAX_REFUSALS:
                self._refusals.append(refusal)

    async def _permit(self, target: str) -> ops.Permitted:
        if self._ask is None:
            advice = "poll it with more `seconds` while it needs the network"
            problem = f"a shell reaches {target} only while a call to it runs; {advice}"
            raise ZinoError("forbidden", problem)
        if target not in self._answers:
            if len(self._answers) >= _MAX_HOSTS:
                raise ZinoError("forbidden", f"one call may ask for at most {_MAX_HOSTS} hosts")
            answer = self._answers[target] = asyncio.ensure_future(self._ask(target))
            answer.add_done_callback(lambda _: answer.cancelled() or answer.exception())
        try:
            return await asyncio.shield(self._answers[target])
        except Declined:
            self._box.kill()  # Its user has said no.
            # A refusal that came before the signal would let the code go on to its next line.
            await asyncio.Event().wait()
            raise
