"""Tools that a client lends to its turn: what it may lend, and the calls that it has in hand."""

import asyncio
import contextlib
import json
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.prompt import tokens
from zino_common.prompt.parts import Tool
from zino_common.prompt.record import Image, Result

from ..builtin_tools import builtin_tools
from .feed import Feed

SERVICE = "lender"
MAX_LENT_BYTES = 1024 * 1024
_RETURN_SECONDS = 5
"""How long a call waits for a lender that can come back with its request id."""


def check(lent: api.Lent) -> None:
    if len(lent.tools) > api.MAX_LENT_TOOLS:
        raise ZinoError("too_large", f"a turn takes at most {api.MAX_LENT_TOOLS} lent tools")
    if len(json.dumps(lent, default=vars)) > MAX_LENT_BYTES:
        raise ZinoError("too_large", "the descriptions of lent tools may hold 1 MiB in all")
    uses = Counter([tool.name for tool in lent.tools] + [tool.name for tool in builtin_tools()])
    for tool in lent.tools:
        if uses[tool.name] > 1:
            raise ZinoError("bad_request", f"lend: the name {tool.name!r} is taken; choose another")
        properties = tool.parameters.get("properties", {})
        required = tool.parameters.get("required", [])
        if not (isinstance(properties, dict) and isinstance(required, list)) or not (
            all(isinstance(each, dict) for each in properties.values())
            and all(isinstance(each, str) for each in required)
        ):
            problem = "need a map of schemas as `properties`, and a list of names as `required`"
            raise ZinoError("bad_request", f"lend: the parameters of {tool.name} {problem}")


def as_tool(lent: api.LentTool) -> Tool:
    fields = {name: value for name, value in vars(lent).items() if name != "asks"}
    return Tool(**fields, service=SERVICE)


@dataclass
class Loan:
    """A call that a lender is running."""

    order: ops.Execute
    permit: Callable[[ops.Need], Awaitable[ops.Permitted]]
    on_start: Callable[[api.ToolStart], None]
    result: asyncio.Future[Result] = field(default_factory=asyncio.Future)
    reader: object = None

    def end(
        self, ok: bool, text: str, exit_status: int | None = None, images: Sequence[Image] = ()
    ) -> None:
        if not self.result.done():
            text = tokens.shorten(text, self.order.output_bytes)
            call_id = self.order.call.call_id
            self.result.set_result(Result(call_id, ok, text, exit_status, images=list(images)))


class Lender:
    """The client of one turn, who may be replaced by one that sends the same request id."""

    def __init__(self, feed: Feed, turn_id: str, *, may_return: bool) -> None:
        self.loans: dict[str, Loan] = {}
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
            for loan in self.loans.values():
                if loan.reader is reader:
                    advice = "Check what it did before you repeat it."
                    loan.end(False, f"Outcome unknown: the tool's lender has gone. {advice}")

    async def is_there(self) -> bool:
        if not self._present.is_set() and self._may_return:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._present.wait(), _RETURN_SECONDS)
        return self._present.is_set()

    async def run(self, loan: Loan) -> Result:
        reader, order, call = self._reader, loan.order, loan.order.call
        handle = os.urandom(12).hex()
        loan.reader, self.loans[handle] = reader, loan
        place = (call.call_id, self._turn_id, order.output_bytes, order.skills, order.executor)
        self._feed.publish_to(reader, api.ToolCall(handle, call.name, call.arguments, *place))
        try:
            return await loan.result
        except asyncio.CancelledError:
            self._feed.publish_to(reader, api.ToolCancel(handle))
            raise
        finally:
            del self.loans[handle]
