"""Turns one generation into steps for the record, and into what a client may be shown."""

import contextlib
import itertools
import json
from collections.abc import Iterable, Iterator
from typing import Any

from zino_common import arguments, tokens
from zino_common.api import Chunk, Thinking
from zino_common.errors import advise, brief
from zino_common.prompt import Tool
from zino_common.record import Call, Reasoning, Step, Text

from .hermes import Broken, Event, Found, Parser, Thought, Visible, read_arguments

_LONGEST_BROKEN_BLOCK = 4000
_FORM = '{"name": "TOOL", "arguments": {...}}'


class Reply:
    def __init__(self, tools: list[Tool], earlier_calls: int) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._numbers = itertools.count(earlier_calls + 1)
        self._parser = Parser()
        self._thought: list[str] = []
        self._tagged_thought: list[str] = []
        self._text: list[str] = []
        self._calls: list[Call] = []

    @property
    def ended(self) -> bool:
        return self._parser.ended

    def feed(self, event: Chunk | Thinking) -> Iterator[Chunk | Thinking]:
        if isinstance(event, Thinking):
            self._thought.append(event.delta)
            yield event
        else:
            yield from self._take(self._parser.feed(event.delta))

    def finish(self, reason: str) -> Iterator[Chunk | Thinking]:
        return self._take(self._parser.finish(reason))

    def steps(self) -> list[Step]:
        prose: list[Text | Reasoning] = [
            Reasoning("".join(self._thought)),
            Reasoning("".join(self._tagged_thought), tagged=True),
            Text("".join(self._text)),
        ]
        return [*(step for step in prose if step.text), *self._calls]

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
                    told = _told(f"{problem} The form of a call is {_FORM}.")
                    self._calls.append(Call(self._next_id(), "", raw=raw, problem=told))

    def _next_id(self) -> str:
        return f"call_{next(self._numbers)}"

    def _checked(self, found: Found) -> Call:
        call = Call(self._next_id(), found.name, found.arguments, found.raw)
        tool = self._tools.get(found.name)
        if tool is None:
            advice = advise(found.name, self._tools) if self._tools else "answer without tools"
            call.problem = _told(f"There is no tool named {brief(found.name)}; {advice}")
            return call
        if found.untyped:
            call.arguments = _typed(found.arguments, tool.parameters.get("properties", {}))
        if problem := arguments.problem(tool.parameters, call.arguments):
            schema = json.dumps(tool.parameters)
            call.problem = _told(f"For {tool.name}, {problem[:300]}. Its schema is {schema}")
        return call


def _told(problem: str) -> str:
    return f"Error: this call was not run. {problem}\nCorrect it and call again."


def _typed(values: dict[str, Any], properties: dict[str, Any]) -> dict[str, Any]:
    """The XML dialects give every value as text. Read as JSON those that the schema says aren't."""
    typed = dict(values)
    for name, text in values.items():
        schema = properties.get(name)
        if isinstance(schema, dict) and "string" not in schema.get("type", "string"):
            with contextlib.suppress(ValueError):
                spelled = text.lower() if text in ("True", "False") else text
                typed[name] = read_arguments(f'{{"value": {spelled}}}')["value"]
    return typed
