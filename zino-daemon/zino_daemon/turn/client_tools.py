"""Tools that a client lends to its turn: the calls that it has in hand."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field

from zino_common import api, ops
from zino_common.prompt import tokens
from zino_common.prompt.record import Image, Result

from .feed import Feed

_RETURN_SECONDS = 5
"""How long a call waits for a client that can come back with its request id."""


@dataclass
class ClientCall:
    """A call that the client is running."""

    order: ops.Execute
    permit: Callable[[ops.Need], Awaitable[ops.Permitted]]
    on_start: Callable[[api.ToolStart], None]
    look_as_root: Callable[[], Awaitable[Result]] | None = None
    """If root has listed the tool, for a client whose own rights don't reach."""
    result: asyncio.Future[Result] = field(default_factory=asyncio.Future)
    reader: object = None

    def end(
        self, ok: bool, text: str, exit_status: int | None = None, images: Sequence[Image] = ()
    ) -> None:
        if not self.result.done():
            text = tokens.shorten(text, self.order.output_bytes)
            call_id = self.order.call.call_id
            self.result.set_result(Result(call_id, ok, text, exit_status, images=list(images)))


class ToolClient:
    """The client of one turn, who may be replaced by one that sends the same request id."""

    def __init__(self, feed: Feed, turn_id: str, *, may_return: bool) -> None:
        self.calls: dict[str, ClientCall] = {}
        self._feed = feed
        self._turn_id = turn_id
        self._may_return = may_return
        self._reader: object = None
        self._present = asyncio.Event()

    @contextlib.contextmanager
    def attending(self, reader: object) -> Iterator[None]:
        """Calls go to this reader of the feed. None is ever sent to a second one."""
        self._reader = reader
        self._present.set()
        try:
            yield
        finally:
            if self._reader is reader:
                self._present.clear()
            for running in self.calls.values():
                if running.reader is reader:
                    advice = "Check what it did before you repeat it."
                    running.end(False, f"Outcome unknown: the tool's lender has gone. {advice}")

    async def is_there(self) -> bool:
        if not self._present.is_set() and self._may_return:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._present.wait(), _RETURN_SECONDS)
        return self._present.is_set()

    async def run(self, running: ClientCall) -> Result:
        reader, order, call = self._reader, running.order, running.order.call
        handle = os.urandom(12).hex()
        running.reader, self.calls[handle] = reader, running
        place = (call.call_id, self._turn_id, order.output_bytes, order.skills, order.executor)
        self._feed.publish_to(reader, api.ToolCall(handle, call.name, call.arguments, *place))
        try:
            return await running.result
        except asyncio.CancelledError:
            self._feed.publish_to(reader, api.ToolCancel(handle))
            raise
        finally:
            del self.calls[handle]
