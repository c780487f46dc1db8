"""The driver on a plain socket, for one request at a time."""

from __future__ import annotations

import _socket as socket  # All that is needed, without the enums and selectors of `socket`.
import contextlib
import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Self

from zino_common.errors import ZinoError

from .protocol import Connection, Exchange, Fields, JsonLines, typed
from .reconnect import PAUSE_SECONDS, may_appear, unreachable

if TYPE_CHECKING:
    from .turn import E, Subscription

_ANSWER_SECONDS = 60
_SEND_SECONDS = 180
_CANCEL_SECONDS = 5
_WAKE_SECONDS = 1
_READ_BYTES = 256 * 1024
_MAX_UNREAD_EVENTS = 100_000


def call(path: str, op: str, /, patience: float | None = _ANSWER_SECONDS, **arguments: Any) -> Any:
    """One request's result, on a connection of its own. `patience` bounds each silence."""
    with Client(path) as client:
        return client.open(op, **arguments).result(patience)


class Client:
    """Events and results are Records. Where a method takes `seconds`, they bound each silence."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._request = Exchange(0)
        self._connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def call(self, op: str, /, **arguments: object) -> Any:
        """The result of a quick operation."""
        return self.open(op, **arguments).result()

    def open(self, op: str, /, **arguments: object) -> Self:
        """Send the request that the other methods are then about."""
        self._request = self._connection.open(op, arguments)
        self._send()
        return self

    def upload(self, pieces: Iterable[bytes]) -> Self:
        """Stream one file in, unless the daemon answers without waiting for it."""
        for piece in itertools.chain(pieces, [None]):
            self._read_ahead()
            if self._request.events or self._request.outcome is not None:
                break
            self._connection.upload(self._request, piece)
            self._send()
        return self

    def events(self, seconds: float | None = _ANSWER_SECONDS) -> Iterator[Any]:
        """Up to its end. An `error` is raised."""
        request = self._request
        while request.events or request.outcome is None:
            if request.events:
                yield typed(self._connection.take(request))
            else:
                self._receive(seconds)
        request.result()

    def result(self, seconds: float | None = _ANSWER_SECONDS) -> Any:
        for _ in self.events(seconds):
            pass
        return typed(self._request.result())

    def subscribe(
        self,
        turn: Subscription[E],
        files: Iterable[Iterable[bytes]] = (),
        prepare: Callable[[], Fields] = dict,
    ) -> Iterator[E]:
        """Each event once, across restarts of the daemon.

        `prepare` gives more arguments, and may make requests for them. `files` are the attachments.
        """
        prepared = None
        for attempt in itertools.count():
            try:
                if attempt:
                    self._socket.close()
                    self._connect()
                prepared = prepare() if prepared is None else prepared
                self.open(turn.op, **turn.request(), **prepared)
                unsent, files = files, ()
                for file in unsent:
                    self.upload(file)
                for message in self.events(None):
                    yield from turn.receive(message)
                break
            except ZinoError as error:
                if not turn.may_rejoin(error):
                    raise
            turn.cancel_tasks()  # Nobody waits for them, and one may hold the terminal.
            time.sleep(PAUSE_SECONDS)
        yield from turn.finish(self._request.result())

    def is_settled(self, approval_id: str) -> bool:
        """Whether the daemon has stopped waiting for that answer. It doesn't block."""
        self._read_ahead()
        return self._request.is_settled(approval_id)

    def cancel(self) -> None:
        """Any thread may. A turn in a channel would outlast a client that merely left."""
        self._connection.cancel(self._request)
        self._send()

    @contextlib.contextmanager
    def cancel_on_interrupt(self) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            with contextlib.suppress(ZinoError):
                if self._request.id:
                    self.cancel()
                    self.result(_CANCEL_SECONDS)
            raise

    def hang_up(self) -> None:
        """From another thread: end the wait for an answer, and so the request."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def _connect(self) -> None:
        self._connection = Connection(self.path, JsonLines())
        for tries in itertools.count(1):
            self._socket = socket.socket(socket.AF_UNIX)
            try:
                return self._socket.connect(self.path)
            except OSError as error:
                self._socket.close()
                if not may_appear(self.path, tries):
                    raise unreachable(self.path, error) from None
            time.sleep(PAUSE_SECONDS)
        return None

    def _send(self) -> None:
        try:
            self._socket.settimeout(_SEND_SECONDS)
            self._socket.sendall(self._connection.data_to_send())
        except TimeoutError:
            self._connection.lose("doesn't read")
        except OSError:
            pass  # The daemon may have said why before it closed, which reading will tell.

    def _read_ahead(self) -> None:
        request = self._request
        with contextlib.suppress(BlockingIOError):
            while request.outcome is None and len(request.events) < _MAX_UNREAD_EVENTS:
                self._receive(0)

    def _receive(self, seconds: float | None) -> None:
        try:
            # A Ctrl-C that comes just before the wait begins is noticed only when that ends.
            self._socket.settimeout(_WAKE_SECONDS if seconds is None else seconds)
            self._connection.receive(self._socket.recv(_READ_BYTES))
        except BlockingIOError:
            raise
        except TimeoutError:
            if seconds is not None:
                self._connection.lose("doesn't answer")
        except OSError:
            self._connection.receive(b"")
