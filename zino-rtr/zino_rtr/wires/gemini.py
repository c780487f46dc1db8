"""Gemini's own generateContent, which is what Vertex serves to the holder of an API key."""

import json
from collections.abc import Iterator
from urllib.parse import quote

from zino_common.api import Chunk, Thinking
from zino_common.prompt.record import Image, Usage

from ..render import Chat, Message
from .base import THINKING_BUDGETS, Json, Options, PartialCall, Reply, Wire, count

_UNSIGNED = {"thoughtSignature": "skip_thought_signature_validator"}
"""Google's word for a call that another model made."""
_LEVELS = {"minimal": "MINIMAL", "low": "LOW", "medium": "MEDIUM"}


class Gemini(Wire):
    path = ":streamGenerateContent"
    key_header = "x-goog-api-key"
    optional = ("temperature", "include_thoughts")
    budgets = True

    def url(self, base_url: str, chat: Chat, options: Options) -> str:
        root = base_url.partition("/publishers/")[0]
        model = quote(options.model.rpartition("/")[2], safe="")
        return f"{root}/publishers/google/models/{model}{self.path}?alt=sse"

    def body(self, chat: Chat, options: Options) -> Json:
        names = {call.call_id: call.name for message in chat.messages for call in message.calls}
        declarations = [tool.declaration("parametersJsonSchema") for tool in chat.tools]
        settings = options.unless_refused(
            temperature=options.temperature,
            maxOutputTokens=options.max_tokens,
            thinkingConfig=_thinking(options) or None,
        )
        return {
            "systemInstruction": {"parts": [{"text": chat.system}]} if chat.system else None,
            "contents": [each for message in chat.messages for each in _contents(message, names)],
            "tools": [{"functionDeclarations": declarations}] if declarations else None,
            "generationConfig": settings or None,
        }

    def reply(self, options: Options) -> Reply:
        return _Reply()


def _thinking(options: Options) -> Json:
    effort = options.effort
    shown = bool(effort or options.facts.efforts) and "include_thoughts" not in options.without
    config: Json = {"includeThoughts": True} if shown and effort != "none" else {}
    if effort == "none" or (effort and options.facts.adaptive is False):
        return config | {"thinkingBudget": THINKING_BUDGETS[effort]}
    return config | ({"thinkingLevel": _LEVELS.get(effort, "HIGH")} if effort else {})


def _contents(message: Message, names: dict[str, str]) -> Iterator[Json]:
    """Results stand alone, as many as there were calls. Their images follow."""
    if message.results:
        responses = (
            {"name": names[r.call_id], "response": {"output" if r.ok else "error": r.text}}
            for r in message.results
        )
        yield {"role": "user", "parts": [{"functionResponse": each} for each in responses]}
    parts = [*map(_image, message.all_images), *[{"text": message.text}] * bool(message.text)]
    signatures = [call.sealed.data if call.sealed else {} for call in message.calls]
    if signatures and not any(call.sealed for call in message.calls):
        signatures[0] = _UNSIGNED
    for call, signature in zip(message.calls, signatures, strict=True):
        parts.append({"functionCall": {"name": call.name, "args": call.arguments}} | signature)
    if parts:
        yield {"role": "user" if message.role == "user" else "model", "parts": parts}


def _image(image: Image) -> Json:
    return {"inlineData": {"mimeType": image.media_type, "data": image.data}}


class _Reply(Reply):
    def __init__(self) -> None:
        super().__init__()
        self.thinking = True  # A call comes in one piece, however long it took to write.

    def _is_idle(self, data: Json) -> bool:
        return not data

    def _read(self, data: Json) -> Iterator[Chunk | Thinking]:
        usage = data.get("usageMetadata") or {}
        if usage.get("promptTokenCount"):
            prompt, said, thought, cached = (
                count(usage.get(f"{kind}TokenCount"))
                for kind in ("prompt", "candidates", "thoughts", "cachedContent")
            )
            self.usage = Usage(prompt, said + thought, cached)
        if blocked := (data.get("promptFeedback") or {}).get("blockReason"):
            self.finish = f"content_filter: {blocked}"
        for candidate in (data.get("candidates") or [])[:1]:
            for part in (candidate.get("content") or {}).get("parts") or []:
                if call := part.get("functionCall"):
                    sealed = {key: part[key] for key in _UNSIGNED if part.get(key)}
                    arguments = [json.dumps(call.get("args") or {})]
                    self.calls.append(PartialCall(str(call["name"]), arguments, sealed))
                elif text := part.get("text"):
                    yield (Thinking if part.get("thought") else Chunk)(str(text))
            self.finish = candidate.get("finishReason") or self.finish
        self.thinking = self.finish is None
