"""The OpenAI-compatible wire format: a request body out, stream events in, and no I/O."""

import json
from collections.abc import Iterator
from typing import Any

from zino_common.api import Chunk, Thinking
from zino_common.errors import ZinoError, brief
from zino_common.record import Usage

from .sse import Event
from .tags import ChatMessage

PATH = "/chat/completions"


def body(model: str, messages: list[ChatMessage]) -> dict[str, Any]:
    return {
        "model": model,
        "messages": [vars(message) for message in messages],
        "stream": True,
        "stream_options": {"include_usage": True},
    }


def complaint(text: str) -> str:
    """The server's own words from the body of an error."""
    try:
        error = json.loads(text)
        error = error.get("error", error)
        text = error["message"] if isinstance(error, dict) else error
    except (ValueError, AttributeError, KeyError, RecursionError):
        pass
    return " ".join(str(text).split())


class Reply:
    """One streamed reply. It is whole only once `finish` is set."""

    def __init__(self) -> None:
        self.finish: str | None = None
        self.usage: Usage | None = None

    def read(self, event: Event) -> Iterator[Chunk | Thinking]:
        if event.name == "ping" or event.data.strip() in ("[DONE]", ""):
            return
        try:
            chunk = json.loads(event.data)
            if event.name == "error" or chunk.get("error"):
                raise ZinoError("model_error", f"failed in mid-reply: {complaint(event.data)}")
            if usage := chunk.get("usage"):
                sent, made = usage.get("prompt_tokens"), usage.get("completion_tokens")
                self.usage = Usage(int(sent or 0), int(made or 0))
            for choice in (chunk.get("choices") or [])[:1]:
                delta = choice.get("delta") or {}
                if thought := delta.get("reasoning_content") or delta.get("reasoning"):
                    yield Thinking(str(thought))
                if content := delta.get("content"):
                    yield Chunk(str(content))
                if reason := choice.get("finish_reason"):
                    self.finish = str(reason)
        except (ValueError, AttributeError, TypeError, KeyError, OverflowError, RecursionError):
            raise ZinoError(
                "model_error", f"sent an unreadable event: {brief(event.data)}"
            ) from None
