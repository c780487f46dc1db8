"""Renders a neutral prompt as chat messages for a tool mode, in no provider's format yet."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from zino_common.blocks import as_text, call_block, response_block
from zino_common.prompt import Exchange, Prompt, Tool
from zino_common.record import Call, Image, Interjection, Reasoning, Result, Text
from zino_common.settings import ToolMode

Role = Literal["user", "assistant"]
Part = str | Image | Reasoning | Call | Result

_SAFE_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@dataclass
class Message:
    role: Role
    texts: list[str] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    # In native mode only.
    thoughts: list[Reasoning] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.texts)

    def add(self, part: Part) -> None:
        match part:
            case str():
                joined = not self.texts or self.texts[-1].endswith("\n") or part.startswith("\n")
                self.texts.append(part if joined else "\n" + part)
            case Image():
                self.images.append(part)
            case Reasoning():
                self.thoughts.append(part)
            case Call():
                self.calls.append(part)
            case Result():
                self.results.append(part)


@dataclass
class Chat:
    system: str
    messages: list[Message]
    """Their roles alternate."""
    tools: list[Tool]
    """Empty unless calls are native."""

    def add(self, role: Role, part: Part) -> None:
        if not self.messages or self.messages[-1].role != role:
            self.messages.append(Message(role))
        self.messages[-1].add(part)

    @property
    def unfinished(self) -> str | None:
        """The assistant's last message, if the model is to continue it."""
        return self.messages[-1].text if self.messages[-1].role == "assistant" else None


def render(
    prompt: Prompt, mode: ToolMode, origin: str, *, old_images: bool = True, thoughts: bool = True
) -> Chat:
    """`origin` names the model, which gets back only what it sealed itself."""
    if mode == "native" and not prompt.tools:
        mode = "turns"  # Some APIs refuse earlier calls unless tools are on offer.
    native = mode == "native"
    renderer = _Renderer(mode, origin)
    sections = (section for section in prompt.sections if not (native and section.tags_only))
    chat = Chat("\n\n".join(s.text for s in sections), [], _declared(prompt) if native else [])
    for exchange in prompt.exchanges:
        if native and exchange.tags_only:
            continue
        current = exchange is prompt.exchanges[-1]
        if exchange.images and not (current or old_images):
            exchange = replace(exchange, images=[], message=exchange.message + "\n[image left out]")
        for role, part in renderer.parts(exchange, thoughts=current and thoughts):
            if not isinstance(part, str) or part.strip():
                chat.add(role, part)
    return chat


def _declared(prompt: Prompt) -> list[Tool]:
    """The core tools, and those of the others that the model has called or had described."""
    calls = [step for e in prompt.exchanges for step in e.steps if isinstance(step, Call)]
    named = {call.name for call in calls}
    named |= {str(call.arguments.get("name")) for call in calls if call.name == "describe_tool"}
    return [tool for tool in prompt.tools if tool.core or tool.name in named]


class _Renderer:
    def __init__(self, mode: ToolMode, origin: str) -> None:
        self._mode = mode
        self._origin = origin
        self._ids: set[str] = set()

    def parts(self, exchange: Exchange, *, thoughts: bool) -> Iterator[tuple[Role, Part]]:
        yield from (("user", image) for image in exchange.images)
        yield "user", exchange.message
        yield "user", exchange.progress
        native_ids: dict[str, str] = {}
        for step in exchange.steps:
            match step:
                case Text():
                    yield "assistant", step.text
                case Interjection():
                    yield "user", f"[Message from {step.sender}]\n{as_text(step.text)}"
                case Reasoning(tagged=True) if thoughts:
                    yield "assistant", f"<think>{step.text}</think>\n"
                case Reasoning() if thoughts and self._mode == "native":
                    own = step.sealed is None or step.sealed.origin == self._origin
                    yield "assistant", step if own else replace(step, sealed=None)
                # A broken block has no native form, so the model sees it as it wrote it.
                case Call() if self._mode == "native" and (step.raw is None or not step.problem):
                    call = self._native(step)
                    native_ids[step.call_id] = call.call_id
                    yield "assistant", call
                case Call():
                    yield "assistant", call_block(step)
                case Result() if step.call_id in native_ids:
                    text = as_text(step.text)
                    yield "user", replace(step, call_id=native_ids[step.call_id], text=text)
                case Result() if self._mode == "inline":
                    yield "assistant", response_block(step) + "\n"
                case Result():
                    yield "user", response_block(step)

    def _native(self, call: Call) -> Call:
        """With an id that is unique in the whole prompt: the provider's own, where that will do."""
        sealed = call.sealed if call.sealed and call.sealed.origin == self._origin else None
        call_id = str(sealed.data.get("id") or "") if sealed else ""
        if not call_id or call_id in self._ids:
            call_id = f"z{len(self._ids):08}"  # Mistral's models take nine letters or digits.
        self._ids.add(call_id)
        name = call.name if _SAFE_NAME.fullmatch(call.name) else "unknown"
        return replace(call, call_id=call_id, name=name, sealed=sealed)
