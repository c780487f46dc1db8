"""OpenAI's Responses. Nothing is stored there: reasoning comes back with each step, encrypted."""

import hashlib
import re
from collections.abc import Iterator

from zino_common.api import Chunk, Thinking
from zino_common.prompt.record import Call, Image, Usage

from .. import failures
from ..render import Chat, Message
from .base import Json, Options, PartialCall, Reply, Wire, arguments_text, count, data_url

_LEAST_OUTPUT = 16
_CACHE_MARK = {"mode": "explicit"}


class Responses(Wire):
    path = "/responses"
    optional = ("include", "summary", "phase", "prompt_cache_key", "prompt_cache_breakpoint")
    referral = re.compile(r"v1/responses|not a chat model|chatCompletion operation")
    chat_only = frozenset(
        {"frequency_penalty", "logit_bias", "logprobs", "max_completion_tokens", "max_tokens", "n"}
        | {"prediction", "presence_penalty", "reasoning_effort", "response_format", "seed", "stop"}
        | {"audio", "modalities", "stream_options", "verbosity", "web_search_options"}
    )

    def body(self, chat: Chat, options: Options) -> Json:
        # Only a user's text can be marked, and the newest changes when it becomes history.
        marked = chat.turn_starts[-3:-1] if options.facts.breakpoints else []
        items: list[Json] = []
        for place, message in enumerate(chat.messages):
            if message.role == "user":
                items += _user(message, options, marked=place in marked)
            else:
                items += _assistant(message, options)
        # If strict, every optional argument would become required.
        tools = [{"type": "function", **t.declaration(), "strict": False} for t in chat.tools]
        reasons = bool(options.effort or options.facts.efforts)
        summary = "auto" if reasons and options.effort != "none" else None
        return {
            "model": options.model,
            "instructions": chat.system or None,
            "input": items,
            "stream": True,
            "store": False,
            "include": None if options.facts.efforts == [] else ["reasoning.encrypted_content"],
            "reasoning": options.unless_refused(effort=options.effort, summary=summary) or None,
            # It sends requests with the same front to the same cache.
            "prompt_cache_key": hashlib.sha256(chat.system.encode()).hexdigest()[:32],
            "temperature": options.temperature,
            "max_output_tokens": _limit(options),
            "tools": tools or None,
        }

    def reply(self, options: Options) -> Reply:
        return _Reply(_limit(options))


def _limit(options: Options) -> int | None:
    return options.max_tokens and max(options.max_tokens, _LEAST_OUTPUT)


def _user(message: Message, options: Options, *, marked: bool) -> Iterator[Json]:
    for result in message.results:
        output = [_text(result.text), *map(_image, result.images)] if result.images else result.text
        yield {"type": "function_call_output", "call_id": result.call_id, "output": output}
    if message.text or message.images:
        mark = options.unless_refused(prompt_cache_breakpoint=_CACHE_MARK if marked else None)
        content = [*map(_image, message.images), _text(message.text) | mark]
        yield {"type": "message", "role": "user", "content": content}


def _text(text: str) -> Json:
    return {"type": "input_text", "text": text}


def _image(image: Image) -> Json:
    return {"type": "input_image", "image_url": data_url(image), "detail": "auto"}


def _assistant(message: Message, options: Options) -> Iterator[Json]:
    """An item may keep its id only beside the reasoning that led to it."""
    said, calls = message.sealed("items"), list(map(_call, message.calls))
    for item in said:
        if item["type"] != "function_call":
            yield {k: v for k, v in item.items() if k != "phase" or k not in options.without}
        elif calls:
            yield calls.pop(0) | item
    if message.text and not any(item["type"] == "message" for item in said):
        phase = options.unless_refused(phase="commentary" if message.calls else "final_answer")
        yield {"type": "message", "role": "assistant", "content": message.text} | phase
    yield from calls


def _call(call: Call) -> Json:
    named = {"call_id": call.call_id, "name": call.name, "arguments": arguments_text(call)}
    return {"type": "function_call"} | named


class _Reply(Reply):
    def __init__(self, limit: int | None) -> None:
        super().__init__()
        self._limit = limit
        self._items: list[Json] = []
        self._calls: dict[object, PartialCall] = {}
        self._streamed = False
        """Whether the text of the message in hand has come in pieces."""

    def _is_idle(self, data: Json) -> bool:
        return data.get("type") in ("keepalive", "ping")

    def _read(self, data: Json) -> Iterator[Chunk | Thinking]:
        if data.get("object") == "response":  # From a server that didn't stream.
            for item in data["output"]:
                yield from self._done(item)
            self._end(data)
            return
        match data["type"].removeprefix("response."):
            case "output_item.added":
                self.thinking = data["item"]["type"] == "reasoning"
                if data["item"]["type"] == "function_call":
                    self._call_of(data["item"])
            case "output_text.delta" | "refusal.delta":
                self._streamed = True
                yield Chunk(str(data["delta"]))
            case "reasoning_summary_text.delta" | "reasoning_text.delta":
                yield Thinking(str(data["delta"]))
            case "reasoning_summary_part.added" if data.get("summary_index"):
                yield Thinking("\n\n")
            case "function_call_arguments.delta" if self.calls:
                call = self._calls.get(data.get("item_id"), self.calls[-1])
                call.arguments.append(str(data["delta"]))
            case "output_item.done":
                yield from self._done(data["item"])
            case "completed" | "incomplete" | "failed":
                self._end(data["response"])

    def _call_of(self, item: Json) -> PartialCall:
        known = self._calls.get(item.get("id")) or self._calls.get(item["call_id"])
        call = known or PartialCall(str(item["name"]), [], {"id": item["call_id"]})
        self.calls += [] if known else [call]
        self._calls |= dict.fromkeys(filter(None, (item.get("id"), item["call_id"])), call)
        return call

    def _done(self, item: Json) -> Iterator[Chunk]:
        """Only now is the encrypted reasoning whole."""
        kept: tuple[str, ...] = ()
        if item["type"] == "function_call":
            call, kept = self._call_of(item), ("id",)
            call.arguments = [str(item["arguments"])] if item.get("arguments") else call.arguments
        elif item["type"] == "message":
            kept = ("id", "role", "status", "phase", "content")
            if not self._streamed:
                parts = (part.get("text") or part.get("refusal") or "" for part in item["content"])
                yield Chunk("".join(parts))
            self._streamed = False
        elif item["type"] == "reasoning" and (item.get("encrypted_content") or item.get("content")):
            kept = ("id", "summary", "content", "encrypted_content")
        if kept:
            self._items.append({k: item[k] for k in ("type", *kept) if item.get(k) is not None})

    def _end(self, response: Json) -> None:
        if response.get("error"):
            raise failures.in_stream({"error": response["error"]})
        if usage := response.get("usage"):
            details = usage.get("input_tokens_details") or {}
            prompt, output = (count(usage.get(f"{k}_tokens")) for k in ("input", "output"))
            read, written = (count(details.get(f"{k}_tokens")) for k in ("cached", "cache_write"))
            self.usage = Usage(prompt, output, read, written)
        if any(item["type"] == "reasoning" for item in self._items):
            self.sealed_thought = {"items": self._items}
        why = (response.get("incomplete_details") or {}).get("reason")
        if not why and self.usage and self.usage.output_tokens == self._limit:
            why = "max_output_tokens"  # llama.cpp calls such a reply complete.
        self.finish, self.thinking = str(why or response.get("status") or "completed"), False
