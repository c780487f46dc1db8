"""Turns one generation into steps for the record, and into what a client may be shown."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from zino_common import ops
from zino_common.api import Chunk, Thinking
from zino_common.prompt import tokens
from zino_common.prompt.record import Call, Reasoning, Sealed, Step, Text

from ..hermes.events import MAX_CALLS, Broken, Event, Found, Thought, Visible
from ..hermes.json_calls import read_arguments
from ..hermes.parser import Parser
from .call_checker import CallChecker, as_error

_LONGEST_BROKEN_BLOCK = 4000
_FORM = '{"name": "TOOL", "arguments": {...}}'


class Reply:
    def __init__(self, checker: CallChecker, earlier_calls: int) -> None:
        self._checker = checker
        self._numbers = itertools.count(earlier_calls + 1)
        self._parser = Parser()
        self._thought: list[str] = []
        self._tagged_thought: list[str] = []
        self._text: list[str] = []
        self._calls: list[Call] = []
        self._native: list[ops.NativeCall] = []
        self._sealed: Sealed | None = None

    @property
    def ended(self) -> bool:
        return self._parser.ended

    def feed(self, event: ops.ModelEvent) -> Iterator[ops.AgentEvent]:
        match event:
            case Chunk(delta):
                yield from self._take(self._parser.feed(delta))
            case Thinking(delta):
                self._thought.append(delta)
                yield event
            case ops.NativeCall():
                self._native.append(event)
            case ops.SealedThought(sealed):
                self._sealed = sealed
            case ops.Begun():
                yield event

    def finish(self, reason: str) -> Iterator[Chunk | Thinking]:
        yield from self._take(self._parser.finish(reason))
        tagged = [(call.name, call.arguments) for call in self._calls]
        for native in self._native[:MAX_CALLS]:
            call = self._from_native(native, cut=reason == "length" and native is self._native[-1])
            # A server may report a call that it also left in the text.
            if (call.name, call.arguments) not in tagged:
                self._calls.append(call)

    def _from_native(self, native: ops.NativeCall, *, cut: bool) -> Call:
        try:
            if cut and not native.arguments.strip():
                raise ValueError("The call was cut off before its arguments.")
            call = self._checked(Found(native.name, read_arguments(native.arguments), ""))
        except ValueError as error:
            call = Call(self._next_id(), native.name, problem=as_error(str(error)))
        return replace(call, raw=None, sealed=native.sealed)

    def steps(self) -> list[Step]:
        thoughts = [
            Reasoning("".join(self._thought), sealed=self._sealed),
            Reasoning("".join(self._tagged_thought), tagged=True),
        ]
        text = [Text("".join(self._text))] if self._text else []
        return [*(step for step in thoughts if step.text or step.sealed), *text, *self._calls]

    def _take(self, events: Iterable[Event]) -> Iterator[Chunk | Thinking]:
        for event in events:
            match event:
                case Visible(text) if text := text if self._text else text.lstrip("\r\n"):
                    self._text.append(text)
                    yield Chunk(text)
                case Thought(text):
                    self._tagged_thought.append(text)
                    yield Thinking(text)
                case Found():
                    self._calls.append(self._checked(event))
                case Broken(problem, raw):
                    raw = tokens.shorten(raw, _LONGEST_BROKEN_BLOCK)
                    problem = as_error(f"{problem} The form of a call is {_FORM}.")
                    self._calls.append(Call(self._next_id(), "", raw=raw, problem=problem))

    def _next_id(self) -> str:
        return f"call_{next(self._numbers)}"

    def _checked(self, found: Found) -> Call:
        call = Call(self._next_id(), found.name, found.arguments, found.raw)
        return self._checker.checked(call)
