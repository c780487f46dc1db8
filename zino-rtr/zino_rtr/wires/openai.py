"""OpenAI's chat completions, as the many compatible servers speak it."""

import json
import re
from collections.abc import Iterator
from typing import Any

from zino_common.api import Chunk, Thinking
from zino_common.config.presets import Preset
from zino_common.prompt.record import Call, Usage

from ..render import Chat, Message
from . import base
from .base import Json, Options, PartialCall, Reply, Wire


class OpenAI(Wire):
    path = "/chat/completions"
    optional = (
        "cache_control",
        "stream_options",
        "continue_final_message",
        "add_generation_prompt",
    )
    continues = True
    referral = re.compile(r"not supported with the Responses API|api\.responses\.write")

    def url(self, base_url: str, chat: Chat, options: Options) -> str:
        if chat.unfinished and (path := options.preset.continuation.path):
            base_url = base_url.removesuffix("/v1").removesuffix(path) + path
        return base_url + self.path

    def body(self, chat: Chat, options: Options) -> Json:
        preset = options.preset
        messages: list[Json] = [{"role": "system", "content": chat.system}] if chat.system else []
        marked = chat.cache_points() if options.cache_marks else []
        if options.cache_marks and messages:
            _mark(messages[0])
        for place, message in enumerate(chat.messages):
            if message.role == "user":
                messages += _user(message, preset)
            else:
                messages.append(_assistant(message, preset, native=bool(chat.tools)))
            if place in marked:
                _mark(messages[-1])
        body = {
            "model": options.model,
            "messages": messages,
            "stream": True,
            "stream_options": {"include_usage": True},
            "temperature": options.temperature,
            preset.output_limit: options.max_tokens,
            "tools": [{"type": "function", "function": t.declaration()} for t in chat.tools]
            or None,
        }
        if chat.unfinished:
            messages[-1] |= preset.continuation.message
            body |= preset.continuation.body
        return body | _effort(options)

    def reply(self, options: Options) -> Reply:
        return _Reply()


def _effort(options: Options) -> Json:
    if options.effort == "none" and options.preset.no_reasoning:
        return options.preset.no_reasoning
    outer, _, inner = options.preset.effort_key.partition(".")
    return {outer: {inner: options.effort} if inner and options.effort else options.effort}


def _user(message: Message, preset: Preset) -> Iterator[Json]:
    """A tool's message holds only text here, so its images follow in the user's."""
    for result in message.results:
        yield {"role": "tool", "tool_call_id": result.call_id, "content": result.text}
    images = [
        {"type": "image_url", "image_url": {"url": base.data_url(i)}} for i in message.all_images
    ]
    text = message.text or "[The images that the tools gave.]" * bool(images)
    if text and message.results and preset.answers_results:
        yield {"role": "assistant", "content": "I have the results."}
    if text:
        yield {"role": "user", "content": [*images, _text(text)] if images else text}


def _text(text: str) -> Json:
    return {"type": "text", "text": text}


def _assistant(message: Message, preset: Preset, *, native: bool) -> Json:
    rendered: Json = {"role": "assistant", "content": message.text}
    if message.calls:
        rendered["content"] = message.text or None
        signed = any(call.sealed for call in message.calls)
        rendered["tool_calls"] = [
            _call(c, {} if signed else preset.foreign_call) for c in message.calls
        ]
        if details := message.sealed("reasoning_details"):
            rendered["reasoning_details"] = details
        if parts := message.sealed("content"):
            rendered["content"] = parts + [_text(message.text)] * bool(message.text)
    if preset.returns_reasoning and native:
        rendered["reasoning_content"] = "".join(thought.text for thought in message.thoughts)
    return rendered


def _call(call: Call, stand_in: Json) -> Json:
    function = {"name": call.name, "arguments": base.arguments_text(call)}
    sealed = call.sealed.data if call.sealed else stand_in
    return {**sealed, "id": call.call_id, "type": "function", "function": function}


def _mark(message: Json) -> None:
    if content := message["content"]:
        *before, last = [_text(content)] if isinstance(content, str) else content
        message["content"] = [*before, last | base.CACHE_MARK]


class _Reply(Reply):
    def __init__(self) -> None:
        super().__init__()
        self._by_index: dict[object, PartialCall] = {}

    def _is_idle(self, data: Json) -> bool:
        choice = (data.get("choices") or [{}])[0]
        news = [value for key, value in (choice.get("delta") or {}).items() if key != "role"]
        return not any([*news, choice.get("message"), choice.get("finish_reason"), _counts(data)])

    def _read(self, data: Json) -> Iterator[Chunk | Thinking]:
        if usage := _counts(data):
            self.usage = _usage(usage)
        for choice in (data.get("choices") or [])[:1]:
            # `message` is from a server that didn't stream.
            delta = choice.get("delta") or choice.get("message") or {}
            if thought := delta.get("reasoning_content") or delta.get("reasoning"):
                yield Thinking(str(thought))
            content = delta.get("content") or delta.get("refusal") or []
            for part in content if isinstance(content, list) else [content]:
                yield from self._read_part(part)
            for detail in delta.get("reasoning_details") or []:
                self._add_detail(dict(detail))
            for piece in delta.get("tool_calls") or []:
                self._add_to_call(piece)
            self.finish = str(choice.get("finish_reason") or "") or self.finish

    def _read_part(self, part: Any) -> Iterator[Chunk | Thinking]:
        """Mistral's content is a list of parts, and it wants those that are thinking back."""
        if not isinstance(part, dict):
            yield Chunk(str(part))
        elif part.get("type") == "thinking":
            empty = {"type": "thinking", "thinking": [_text("")]}
            (whole,) = self.sealed_thought.setdefault("content", [empty])
            pieces = part["thinking"] if isinstance(part["thinking"], list) else [part["thinking"]]
            thought = "".join(p.get("text", "") if isinstance(p, dict) else p for p in pieces)
            whole["thinking"][0]["text"] += thought
            whole |= {"signature": part["signature"]} if part.get("signature") else {}
            yield Thinking(thought)
        elif text := part.get("text") or part.get("refusal"):
            yield Chunk(str(text))

    def _add_detail(self, detail: Json) -> None:
        """OpenRouter streams a block of reasoning in pieces, and wants it back whole."""
        details = self.sealed_thought.setdefault("reasoning_details", [])
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if key and details and all(details[-1].get(k) == detail.get(k) for k in ("type", "index")):
            text = (details[-1].get(key) or "") + (detail.get(key) or "")
            details[-1] |= {k: value for k, value in detail.items() if value} | {key: text}
        else:
            details.append(detail)

    def _add_to_call(self, piece: Json) -> None:
        """`index` may be missing or always 0, so a new id or a second name also starts a call."""
        function, index, call_id = piece.get("function") or {}, piece.get("index"), piece.get("id")
        call = self._by_index.get(index) or (
            self.calls[-1] if self.calls and index is None else None
        )
        known_id = call.sealed.get("id") if call else None
        is_new = (
            call_id != known_id
            if call_id and known_id
            else call and call.name and function.get("name")
        )
        if call is None or is_new:
            call = self._by_index[index] = PartialCall()
            self.calls.append(call)
        call.name = str(function.get("name") or call.name)
        if (arguments := function.get("arguments")) is not None:
            call.arguments.append(
                arguments if isinstance(arguments, str) else json.dumps(arguments)
            )
        call.sealed |= {key: piece[key] for key in ("id", "extra_content") if piece.get(key)}


def _counts(data: Json) -> Any:
    return data.get("usage") or (data.get("x_groq") or {}).get("usage")


def _usage(usage: Json) -> Usage:
    details, cost = usage.get("prompt_tokens_details") or {}, usage.get("cost")
    prompt, output, total = (
        base.count(usage.get(f"{k}_tokens")) for k in ("prompt", "completion", "total")
    )
    return Usage(
        prompt,
        max(output, total - prompt),  # Some servers count thinking only in the total.
        base.count(details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")),
        base.count(details.get("cache_write_tokens")),
        float(cost) if isinstance(cost, int | float) and 0 <= cost < 1e9 else None,
    )
