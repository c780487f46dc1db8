"""What a wire format provides."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Set
from dataclasses import field
from typing import Any

from zino_common.api import Chunk, Thinking
from zino_common.config.presets import Preset
from zino_common.config.settings import Effort
from zino_common.errors import brief
from zino_common.lazy import dataclass
from zino_common.prompt.record import Call, Image, Usage
from zino_common.wire.sse import Event

from ..facts import Facts
from ..failures import ODD_ANSWER, Failure, in_stream
from ..render import Chat

Json = dict[str, Any]

CACHE_MARK = {"cache_control": {"type": "ephemeral"}}
THINKING_BUDGETS: dict[Effort, int] = {
    "none": 0,
    "minimal": 1024,
    "low": 2048,
    "medium": 8192,
    "high": 16384,
    "xhigh": 24576,
    "max": 24576,
}


@dataclass
class Options:
    model: str
    preset: Preset
    facts: Facts
    context_tokens: int
    temperature: float | None = None
    max_tokens: int | None = None
    effort: Effort | None = None
    cache_marks: bool = False
    without: Set[str] = frozenset()

    def unless_refused(self, /, **fields: Any) -> Json:
        return {k: v for k, v in fields.items() if v is not None and k not in self.without}


@dataclass
class PartialCall:
    name: str = ""
    arguments: list[str] = field(default_factory=list)
    sealed: Json = field(default_factory=dict)


class Reply(ABC):
    """One streamed reply. It is whole only once `finish` is set."""

    def __init__(self) -> None:
        self.finish: str | None = None
        """The provider's own word for it."""
        self.thinking = False
        """Whether the model is at a thought, which may show nothing for minutes."""
        self.usage: Usage | None = None
        self.calls: list[PartialCall] = []
        self.sealed_thought: Json = {}

    def read(self, event: Event) -> list[Chunk | Thinking] | None:
        """The event's text, or None if it only keeps the connection alive."""
        if event.name == "ping" or event.data.strip() in ("[DONE]", ""):
            return None
        try:
            data = json.loads(event.data)
            if data.get("error") or "error" in (event.name, data.get("object"), data.get("type")):
                raise in_stream(data)
            return None if self._is_idle(data) else list(self._read(data))
        except (*ODD_ANSWER, ArithmeticError, RecursionError):
            raise Failure("broken", f"sent an unreadable event: {brief(event.data)}") from None

    @abstractmethod
    def _is_idle(self, data: Json) -> bool: ...

    @abstractmethod
    def _read(self, data: Json) -> Iterator[Chunk | Thinking]: ...


class Wire(ABC):
    path: str
    """What the URL of a request ends in."""
    key_header = "Authorization"
    headers: Mapping[str, str] = {}
    optional: tuple[str, ...] = ()
    """What `body` leaves out once a refusal has named it, at whatever depth it stands."""
    continues = False
    """Whether a model can be made to go on with its own last message."""
    always_marks = False
    """Whether every model on it caches only where the prompt is marked."""
    budgets = False
    """Whether the effort can also be given in tokens, for a model that takes no word for it."""
    referral: re.Pattern[str] | None = None
    """Finds the refusal of another wire's request that says to come here."""
    chat_only: Set[str] = frozenset()
    """Fields for chat completions that it lacks, if presets have moved here from there."""

    def url(self, base_url: str, chat: Chat, options: Options) -> str:
        return base_url + self.path

    @abstractmethod
    def body(self, chat: Chat, options: Options) -> Json:
        """A field whose value is None is not sent."""

    @abstractmethod
    def reply(self, options: Options) -> Reply: ...


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"


def arguments_text(call: Call) -> str:
    return json.dumps(call.arguments, ensure_ascii=False)


def count(value: Any) -> int:
    """A server's count of tokens, which goes into sums and budgets."""
    return min(max(int(value or 0), 0), 10**10)
