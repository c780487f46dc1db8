"""The one way out for what a tool says."""

from collections.abc import Callable
from dataclasses import dataclass

from zino_common.record import Result

from .invocation import Invocation

Mask = Callable[[str], str]


@dataclass
class Output:
    text: str
    ok: bool = True
    exit_status: int | None = None
    notes: str = ""
    """Short, and shown after the text however long that is."""


async def deliver(call: Invocation, output: Output, mask: Mask) -> Result:
    text = "\n".join(filter(None, [output.text, output.notes]))
    return Result(call.call_id, output.ok, mask(text), output.exit_status)
