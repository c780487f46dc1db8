"""What a wire format provides."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol

from zino_common.api import Chunk, Thinking
from zino_common.errors import brief
from zino_common.presets import Preset
from zino_common.record import Usage
from zino_common.sse import Event

from .. import failures
from ..render import Chat

Json = dict[str, Any]

CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


@dataclass
class Options:
    model: str
    preset: Preset
    context_tokens: int
    temperature: float | None = None
    max_tokens: int | None = None
    cache_marks: bool = False


@dataclass
class PartialCall:
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    sealed: Json = field(default_factory=dict)


class Reply(ABC):
    """One streamed reply. It is whole only once `finish` is set."""

    def __init__(self) -> None:
        self.finish: str | None = None
        """`length` if it was cut short by a limit."""
        self.usage: Usage | None = None
        self.calls: list[PartialCall] = []
        self.sealed_thought: Json = {}

    def read(self, event: Event) -> list[Chunk | Thinking] | None:
        """The event's text, or None if it only keeps the connection alive."""
        if event.name == "ping" or event.data.strip() in ("[DONE]", ""):
            return None
        try:
            data = json.loads(event.data)
            if event.name == "error" or data.get("error") or data.get("object") == "error":
                raise failures.in_stream(data)
            return None if self._is_idle(data) else list(self._read(data))
        except (
            ValueError,
            AttributeError,
            TypeError,
            LookupError,
            ArithmeticError,
            RecursionError,
        ):
            raise failures.Failure(
                "broken", f"sent an unreadable event: {brief(event.data)}"
            ) from None

    @abstractmethod
    def _is_idle(self, data: Json) -> bool: ...

    @abstractmethod
    def _read(self, data: Json) -> Iterator[Chunk | Thinking]: ...


class Wire(Protocol):
    def url(self, base_url: str, chat: Chat, preset: Preset) -> str: ...

    def headers(self, key: str) -> dict[str, str]: ...

    def body(self, chat: Chat, options: Options) -> Json: ...

    def reply(self) -> Reply: ...


def count(value: Any) -> int:
    """A server's count of tokens, which goes into sums and budgets."""
    return min(max(int(value or 0), 0), 10**10)
