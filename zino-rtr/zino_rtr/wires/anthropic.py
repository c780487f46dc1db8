"""Anthropic's Messages."""

import json
from collections.abc import Iterator

from zino_common.api import Chunk, Thinking
from zino_common.presets import Preset
from zino_common.record import Usage

from ..render import Chat, Message
from .base import CACHE_MARK, Json, Options, PartialCall, Reply, count

DEFAULT_MAX_TOKENS = 16384
"""The API demands a limit."""

_FINISHES = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}


class Anthropic:
    def url(self, base_url: str, chat: Chat, preset: Preset) -> str:
        return f"{base_url.removesuffix('/v1')}/v1/messages"

    def headers(self, key: str) -> dict[str, str]:
        return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})

    def body(self, chat: Chat, options: Options) -> Json:
        system = [{"type": "text", "text": chat.system}] if chat.system else []
        contents = [list(_blocks(message)) for message in chat.messages]
        if chat.unfinished:
            contents[-1][-1]["text"] = chat.unfinished.rstrip()  # Else it is refused.
        if options.cache_marks:
            # The user's message before the last is where the previous request put its mark.
            asked = [c for c, m in zip(contents, chat.messages, strict=True) if m.role == "user"]
            for blocks in filter(None, [system, *asked[-2:]]):
                blocks[-1] |= CACHE_MARK
        return {
            "model": options.model,
            "system": system or None,
            "messages": [
                {"role": message.role, "content": content}
                for message, content in zip(chat.messages, contents, strict=True)
            ],
            "stream": True,
            "max_tokens": options.max_tokens
            or min(DEFAULT_MAX_TOKENS, options.context_tokens // 4),
            "temperature": options.temperature,
            "tools": [
                {
                    "name": tool.name,
                    "description": tool.description,
                    "input_schema": tool.parameters,
                }
                for tool in chat.tools
            ]
            or None,
        }

    def reply(self) -> Reply:
        return _Reply()


def _blocks(message: Message) -> Iterator[Json]:
    for result in message.results:
        block = {"type": "tool_result", "tool_use_id": result.call_id, "content": result.text}
        yield block | {"is_error": not result.ok}
    for thought in message.thoughts:
        yield from thought.sealed.data["blocks"] if thought.sealed else ()
    for image in message.images:
        yield {"type": "image", "source": {"type": "base64", **vars(image)}}
    if message.text:
        yield {"type": "text", "text": message.text}
    for call in message.calls:
        yield {"type": "tool_use", "id": call.call_id, "name": call.name, "input": call.arguments}


class _Reply(Reply):
    def __init__(self) -> None:
        super().__init__()
        self._counts: Json = {}
        self._thoughts: dict[object, Json] = {}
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
                if reason := data["delta"].get("stop_reason"):
                    self.finish = _FINISHES.get(reason, "stop")

    def _start(self, index: object, block: Json) -> Iterator[Chunk]:
        if block["type"] in ("thinking", "redacted_thinking"):
            self._thoughts[index] = block
            self.sealed_thought.setdefault("blocks", []).append(block)
        elif block["type"] == "tool_use":
            given = [json.dumps(block["input"])] if block.get("input") else []
            self._calls[index] = PartialCall(str(block["name"]), given, {"id": block.get("id")})
            self.calls.append(self._calls[index])
        elif block.get("text"):
            yield Chunk(str(block["text"]))

    def _extend(self, index: object, delta: Json) -> Iterator[Chunk | Thinking]:
        match delta["type"]:
            case "text_delta":
                yield Chunk(str(delta["text"]))
            case "thinking_delta" | "signature_delta":
                key, block = delta["type"].removesuffix("_delta"), self._thoughts[index]
                block[key] = (block.get(key) or "") + delta[key]
                if key == "thinking":
                    yield Thinking(delta[key])
            case "input_json_delta" if index in self._calls:
                self._calls[index].arguments.append(str(delta["partial_json"]))

    def _count(self, usage: Json) -> None:
        self._counts |= {key: value for key, value in usage.items() if value is not None}
        keys = ("input", "output", "cache_read_input", "cache_creation_input")
        plain, output, read, written = (count(self._counts.get(f"{key}_tokens")) for key in keys)
        if self._counts:
            self.usage = Usage(plain + read + written, output, read, written)
