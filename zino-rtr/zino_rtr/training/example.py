"""Renders a whole conversation as the messages and tools that chat-template trainers load."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from zino_common import api, ops
from zino_common.prompt.parts import Exchange, Prompt, Section, Tool
from zino_common.prompt.record import Call, Result, Step

from ..declarations import declare
from ..render import IMAGE_LEFT_OUT, Chat, Message, render
from . import calls, weights
from .masks import masked, masked_value

Json = dict[str, Any]


def example(wanted: ops.RenderExample) -> api.Exported:
    wanted = replace(wanted, tools=_tools(wanted))
    exchanges, messages = [], list[Json]()
    ids = (f"z{number:08}" for number in itertools.count())
    for turn in wanted.turns:
        steps, mistakes = weights.without_warnings(turn.steps)
        steps = calls.as_written(list(map(_masked, steps)), wanted.shortcuts)
        blind = bool(turn.images) or any(
            isinstance(s, Result) and s.images_left_out for s in turn.steps
        )
        exchange = Exchange(masked(turn.message) + IMAGE_LEFT_OUT * blind, steps)
        exchanges.append(exchange)

        # Where a step lands is the renderer's business, so it is asked.
        unwanted = {len(_render(wanted, exchange, place + 1)) - 1 for place in mistakes}
        sound = weights.is_answered(turn) and not blind
        called: dict[str, Json] = {}
        for place, message in enumerate(_render(wanted, exchange)):
            if message.role == "user":
                _add_user(messages, message, called)
                continue
            called = {call.call_id: _call(call, next(ids)) for call in message.calls}
            weight = int(sound and place not in unwanted)
            messages.append(_assistant(message, list(called.values())) | {"weight": weight})

    chat = _chat(wanted, wanted.sections, exchanges)
    system = [{"role": "system", "content": masked(chat.system)}] if chat.system else []
    return api.Exported(system + messages, list(map(_tool, chat.tools)))


def _tools(wanted: ops.RenderExample) -> list[Tool]:
    """The shortcuts, and the tools too: a call that no shortcut fits names the tool itself."""
    own = {s.name: s.as_tool(core=s.core or s.name in wanted.described) for s in wanted.shortcuts}
    others = (replace(t, core=t.core and not own) for t in wanted.tools if t.name not in own)
    return [*own.values(), *others]


def _masked(step: Step) -> Step:
    return step if isinstance(step, Call) else replace(step, text=masked(step.text))


def _render(wanted: ops.RenderExample, exchange: Exchange, end: int | None = None) -> list[Message]:
    """Each turn alone, since only the turn in hand keeps its reasoning."""
    return _chat(wanted, [], [replace(exchange, steps=exchange.steps[:end])]).messages


def _chat(wanted: ops.RenderExample, sections: list[Section], exchanges: list[Exchange]) -> Chat:
    # A small model is shown shortcuts, and a tool itself only if none fits a call to it.
    shown = {step.name for each in exchanges for step in each.steps if isinstance(step, Call)}
    shown |= {each.name for each in wanted.shortcuts or wanted.tools}
    tools = tuple(tool for tool in wanted.tools if tool.name in shown)
    declared = declare(tools, wanted.context_tokens, (), False)
    return render(Prompt(sections, wanted.tools, exchanges), wanted.tool_mode, "", declared)


def _add_user(messages: list[Json], message: Message, called: dict[str, Json]) -> None:
    messages += _results(message, called)
    if message.text and messages and messages[-1]["role"] == "user":
        # The turn before had no answer, and many templates insist that roles alternate.
        joined = Message("user", [messages[-1]["content"]])
        joined.add(message.text)
        messages[-1]["content"] = joined.text
    elif message.text:
        messages.append({"role": "user", "content": message.text})


def _results(message: Message, called: dict[str, Json]) -> Iterator[Json]:
    for result in message.results:
        call = called[result.call_id]
        about = {"tool_call_id": call["id"], "name": call["function"]["name"]}
        yield {"role": "tool", "content": result.text, **about}


def _assistant(message: Message, tool_calls: list[Json]) -> Json:
    thought = "".join(thought.text for thought in message.thoughts)
    more = {"reasoning_content": thought, "tool_calls": tool_calls}
    return {"role": "assistant", "content": message.text} | {k: v for k, v in more.items() if v}


def _call(call: Call, call_id: str) -> Json:
    """The arguments are an object, not JSON text: chat templates would quote that again."""
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call_id, "type": "function", "function": function}


def _tool(tool: Tool) -> Json:
    return {"type": "function", "function": masked_value(tool.declaration())}
