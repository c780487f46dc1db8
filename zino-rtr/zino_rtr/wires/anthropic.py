"""Anthropic's Messages."""

import json
from collections.abc import Iterator
from types import MappingProxyType

from zino_common.api import Chunk, Thinking
from zino_common.prompt.record import Call, Image, Result, Usage

from ..render import Chat, Message
from .base import CACHE_MARK, THINKING_BUDGETS, Json, Options, PartialCall, Reply, Wire, count

DEFAULT_MAX_TOKENS = 16384
"""The API demands a limit, so this is for a model whose own is unknown."""

_THOUGHTS = ("thinking", "redacted_thinking")


class Anthropic(Wire):
    path = "/messages"
    key_header = "x-api-key"
    headers = MappingProxyType({"anthropic-version": "2023-06-01"})
    optional = ("cache_control", "eager_input_streaming", "display")
    continues = True
    always_marks = True
    budgets = True

    def url(self, base_url: str, chat: Chat, options: Options) -> str:
        return f"{base_url.removesuffix('/v1')}/v1{self.path}"

    def body(self, chat: Chat, options: Options) -> Json:
        system = [{"type": "text", "text": chat.system}] if chat.system else []
        contents = [list(_blocks(message)) for message in chat.messages]
        if chat.unfinished:
            contents[-1][-1]["text"] = chat.unfinished.rstrip()  # Else it is refused.
        if options.cache_marks:
            for blocks in filter(None, [system, *(contents[at] for at in chat.cache_points())]):
                blocks[-1] |= CACHE_MARK
        unknown = min(DEFAULT_MAX_TOKENS, options.context_tokens // 4)
        limit = options.max_tokens or options.facts.max_output or unknown
        # Otherwise a long argument is held back until it is whole, which looks like a stall.
        streamed = options.unless_refused(eager_input_streaming=True)
        return {
            "model": options.model,
            "system": system or None,
            "messages": [
                {"role": message.role, "content": content}
                for message, content in zip(chat.messages, contents, strict=True)
            ],
            "stream": True,
            "max_tokens": limit,
            "temperature": options.temperature,
            "tools": [t.declaration("input_schema") | streamed for t in chat.tools] or None,
        } | _thinking(options, limit)

    def reply(self, options: Options) -> Reply:
        return _Reply()


def _thinking(options: Options, limit: int) -> Json:
    """A model that thinks takes no temperature."""
    if options.effort in (None, "none"):
        return {"thinking": options.effort and {"type": "disabled"}}
    if options.facts.adaptive is not False:
        return {
            "thinking": {"type": "adaptive"} | options.unless_refused(display="summarized"),
            "output_config": {"effort": options.effort.replace("minimal", "low")},
            "temperature": None,
        }
    budget = min(THINKING_BUDGETS[options.effort], limit // 2)
    if budget < THINKING_BUDGETS["minimal"]:
        return {}
    return {"thinking": {"type": "enabled", "budget_tokens": budget}, "temperature": None}


def _blocks(message: Message) -> Iterator[Json]:
    yield from map(_result, message.results)
    yield from map(_image, message.images)
    # A reply with thinking must come back as it was, and in its order.
    said, calls = message.sealed("blocks"), list(map(_call, message.calls))
    for block in said:
        if block["type"] == "tool_use":
            yield from [calls.pop(0)] if calls else []
        elif block["type"] in _THOUGHTS or block["text"].strip():
            yield dict(block)
    if message.text and not any(block["type"] == "text" for block in said):
        yield {"type": "text", "text": message.text}
    yield from calls


def _result(result: Result) -> Json:
    text = [{"type": "text", "text": result.text}] if result.text.strip() else []
    content = [*text, *map(_image, result.images)] if result.images else result.text
    block = {"type": "tool_result", "tool_use_id": result.call_id, "content": content}
    # An error must be text, and nothing else.
    return block | {"is_error": not result.ok and bool(text) and not result.images}


def _image(image: Image) -> Json:
    return {"type": "image", "source": {"type": "base64", **vars(image)}}


def _call(call: Call) -> Json:
    return {"type": "tool_use", "id": call.call_id, "name": call.name, "input": call.arguments}


class _Reply(Reply):
    def __init__(self) -> None:
        super().__init__()
        self._counts: Json = {}
        self._blocks: dict[object, Json] = {}
        self._calls: dict[object, PartialCall] = {}

    def _is_idle(self, data: Json) -> bool:
        return data.get("type") == "ping"

    def _read(self, data: Json) -> Iterator[Chunk | Thinking]:
        match data["type"]:
            case "message_start":
                self._count(data["message"].get("usage") or {})
            case "content_block_start":
                yield from self._start(data.get("index"), data["content_block"])
            case "content_block_delta":
                yield from self._extend(data.get("index"), data["delta"])
            case "message_delta":
                self._count(data.get("usage") or {})
                self.finish, self.thinking = data["delta"].get("stop_reason") or self.finish, False
                if any(block["type"] in _THOUGHTS for block in self._blocks.values()):
                    self.sealed_thought = {"blocks": list(self._blocks.values())}

    def _start(self, index: object, block: Json) -> Iterator[Chunk]:
        self.thinking = block["type"] in _THOUGHTS
        if self.thinking:
            self._blocks[index] = block
        elif block["type"] == "tool_use":
            given = [json.dumps(block["input"])] if block.get("input") else []
            self._calls[index] = PartialCall(str(block["name"]), given, {"id": block.get("id")})
            self.calls.append(self._calls[index])
            self._blocks[index] = {"type": "tool_use"}
        elif block["type"] == "text":
            self._blocks[index] = {"type": "text", "text": str(block.get("text") or "")}
            yield Chunk(self._blocks[index]["text"])

    def _extend(self, index: object, delta: Json) -> Iterator[Chunk | Thinking]:
        match key := delta["type"].removesuffix("_delta"):
            case "text" | "thinking" | "signature":
                block = self._blocks.setdefault(index, {"type": "text", "text": ""})
                block[key] = (block.get(key) or "") + delta[key]
                if key != "signature":
                    yield (Chunk if key == "text" else Thinking)(delta[key])
            case "input_json" if index in self._calls:
                self._calls[index].arguments.append(str(delta["partial_json"]))

    def _count(self, usage: Json) -> None:
        self._counts |= {key: value for key, value in usage.items() if value is not None}
        keys = ("input", "output", "cache_read_input", "cache_creation_input")
        plain, output, read, written = (count(self._counts.get(f"{key}_tokens")) for key in keys)
        if self._counts:
            self.usage = Usage(plain + read + written, output, read, written)
