"""Renders a neutral prompt as chat messages for a tool mode, in no provider's format yet."""

import hashlib
import itertools
from collections.abc import Iterator, Set
from dataclasses import field, replace
from typing import Any, Literal

from zino_common.config.settings import ToolMode
from zino_common.lazy import dataclass
from zino_common.prompt.blocks import as_text, call_block, response_block
from zino_common.prompt.parts import Exchange, Prompt, Tool
from zino_common.prompt.record import (
    Call,
    Image,
    Interjection,
    Reasoning,
    Result,
    Sealed,
    Step,
    Text,
)

from .declarations import Declarations

Role = Literal["user", "assistant"]
Part = str | Image | Reasoning | Call | Result

IMAGE_LEFT_OUT = "\n[image left out]"
_UNSEEN = "\n[The image is left out: this model can't see images.]"

_STAMP = "bound"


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

    @property
    def all_images(self) -> list[Image]:
        return [*(image for result in self.results for image in result.images), *self.images]

    def sealed(self, key: str) -> list[Any]:
        """What its thoughts hold under this key."""
        held = (thought.sealed.data.get(key) or [] for thought in self.thoughts if thought.sealed)
        return [item for items in held for item in items]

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
    turn_starts: list[int] = field(default_factory=list)
    """The place of the message with which each turn begins."""

    def add(self, role: Role, part: Part) -> None:
        if not self.messages or self.messages[-1].role != role:
            self.messages.append(Message(role))
        self.messages[-1].add(part)

    def cache_points(self) -> list[int]:
        """The places of three messages at most, after each of which a cache should keep the prompt.

        A turn changes when it becomes history, as it loses its thinking and recalled memories. And
        a provider looks back only a little way from a mark. So one is where the history ends, one
        where this request does, and one where the request before it left something to be found.
        """
        asked = [place for place, message in enumerate(self.messages) if message.role == "user"]
        *earlier, start = self.turn_starts
        before = asked[-2] if asked[-1] > start else max([-1, *(place - 1 for place in earlier)])
        return sorted({start - 1, before, asked[-1]} - {-1})

    @property
    def unfinished(self) -> str | None:
        """The assistant's last message, if the model is to continue it."""
        return self.messages[-1].text if self.messages[-1].role == "assistant" else None


def render(
    prompt: Prompt,
    mode: ToolMode,
    origin: str,
    declared: Declarations | None,
    without: Set[str] = frozenset(),
) -> Chat:
    """`origin` names the model, which gets back only what it sealed itself.

    `without` may hold `thoughts`, `old images`, `new images` (those of the newest results), and
    `images` for a model that sees none. Those of the turn's own message are never left out.
    """
    if not (mode == "native" and declared and declared.tools):
        # Some APIs refuse earlier calls unless tools are on offer.
        mode, declared = "turns" if mode == "native" else mode, None
    renderer = _Renderer(mode, origin, declared, without)
    texts = [s.text for s in prompt.sections if not (declared and s.tags_only)]
    texts += [declared.listing] if declared and declared.listing else []
    chat = Chat("\n\n".join(texts), [], declared.tools if declared else [])
    for exchange in prompt.exchanges:
        if declared and exchange.tags_only:
            continue
        # A message that follows an unanswered one is joined to it.
        joined = bool(chat.messages) and chat.messages[-1].role == "user"
        chat.turn_starts.append(len(chat.messages) - joined)
        for role, part in renderer.parts(exchange, current=exchange is prompt.exchanges[-1]):
            if not isinstance(part, str) or part.strip():
                chat.add(role, part)
    return chat


class _Renderer:
    def __init__(
        self, mode: ToolMode, origin: str, declared: Declarations | None, without: Set[str]
    ) -> None:
        self._mode = mode
        self._origin = origin
        self._declared = declared
        self._thinks = "thoughts" not in without
        self._blind = "images" in without
        self._shows_old = not self._blind and "old images" not in without
        self._shows_new = not self._blind and "new images" not in without
        self._ids: set[str] = set()

    def parts(self, exchange: Exchange, *, current: bool) -> Iterator[tuple[Role, Part]]:
        shown = current or self._shows_old
        yield from (("user", image) for image in exchange.images if shown)
        yield "user", exchange.message + IMAGE_LEFT_OUT * bool(exchange.images and not shown)
        yield "user", exchange.progress
        native_ids: dict[str, str] = {}
        thoughts = current and self._thinks
        steps = exchange.steps
        last_call = max((n for n, step in enumerate(steps) if isinstance(step, Call)), default=0)
        for place, (step, after) in enumerate(itertools.zip_longest(steps, steps[1:])):
            match step:
                case Text():
                    yield "assistant", step.text
                case Interjection():
                    yield "user", f"[Message from {step.sender}]\n{as_text(step.text)}"
                case Reasoning(tagged=True) if thoughts:
                    yield "assistant", f"<think>{step.text}</think>\n"
                # A thought that led to nothing is refused.
                case Reasoning() if thoughts and self._declared and _is_said(after):
                    yield "assistant", replace(step, sealed=self._own(step.sealed))
                # A broken block has no native form, so the model sees it as it wrote it.
                case Call() if self._declared and (step.raw is None or not step.problem):
                    call = self._native(self._declared.outward(step))
                    native_ids[step.call_id] = call.call_id
                    yield "assistant", call
                case Call():
                    yield "assistant", call_block(step)
                case Result():
                    shows = self._shows_new if current and place > last_call else self._shows_old
                    yield from self._result(step, native_ids.get(step.call_id), shows)

    def _result(
        self, result: Result, native_id: str | None, shows: bool
    ) -> Iterator[tuple[Role, Part]]:
        if result.images and not shows:
            why = _UNSEEN if self._blind else IMAGE_LEFT_OUT
            result = replace(result, text=result.text + why, images=[])
        if native_id:
            yield "user", replace(result, call_id=native_id, text=as_text(result.text))
        elif self._mode == "inline" and not result.images:
            yield "assistant", response_block(result) + "\n"
        else:
            yield "user", response_block(result)
            yield from (("user", image) for image in result.images)

    def _own(self, sealed: Sealed | None) -> Sealed | None:
        return sealed if sealed and sealed.origin == self._origin else None

    def _native(self, call: Call) -> Call:
        """With an id that is unique in the whole prompt: the provider's own, where that will do."""
        sealed = self._own(call.sealed)
        call_id = str(sealed.data.get("id") or "") if sealed else ""
        if not call_id or call_id in self._ids:
            call_id = f"z{len(self._ids):08}"  # Mistral's models take nine letters or digits.
        self._ids.add(call_id)
        return replace(call, call_id=call_id, sealed=sealed)


def _is_said(step: Step | None) -> bool:
    return isinstance(step, Call) or (
        isinstance(step, Text | Reasoning) and bool(step.text.strip())
    )


def drop_stale_thoughts(chat: Chat) -> dict[str, Any]:
    """Returns the stamp for the thought that the model is about to have.

    Claude's thinking is signed together with all that came before it, so each thought keeps a
    digest of that. When a prompt has been shortened, the void thoughts are left out without a
    refused request to tell us, and those that the model has after that are kept.
    """
    digest = hashlib.sha256(repr((chat.system, chat.tools)).encode())
    signed, kept = [], 0
    for message in chat.messages:
        for place, thought in enumerate(message.thoughts):
            if thought.sealed:
                signed.append((message, place))
                # The newest one decides, and tells how many others the model was shown with it.
                stamp = thought.sealed.data.get(_STAMP)
                holds = stamp is None or stamp["prefix"] == digest.hexdigest()
                kept = 1 + (stamp["thoughts"] if stamp else kept) if holds else 0
        digest.update(repr(replace(message, thoughts=[])).encode())
    for message, place in signed[: max(len(signed) - kept, 0)]:
        message.thoughts[place] = replace(message.thoughts[place], sealed=None)
    return {_STAMP: {"prefix": digest.hexdigest(), "thoughts": min(kept, len(signed))}}
