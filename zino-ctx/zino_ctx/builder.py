"""Builds the message list: examples, summaries, recent turns, recalled memories and the message."""

import time
from dataclasses import replace

from zino_common import api, ops
from zino_common.config.templates import Wording
from zino_common.prompt import image_room, tokens
from zino_common.prompt.parts import Exchange, Tool
from zino_common.prompt.record import Call, Result, Text, Turn
from zino_common.wire.operation import Nothing
from zino_common.wire.peer import Request

from . import history, intent, long_turn, recall
from .briefing import Briefing
from .summariser import Summariser

TEMPLATES = {
    "summarise": ("words",),
    "summaries": ("summaries",),
    "progress": ("progress",),
    "recalled": ("memories",),
    "suited-tools": ("tools",),
    "other-tools": ("names",),
    "time": ("time",),
}
FULL, AFTER_FITTING = 0.85, 0.65
"""Shares of the window. The gap makes fitting rare, as each time costs the server its cache."""
_TURN_SHARE = 0.6
"""Of the room that is left when a turn has outgrown the window."""


class Builder:
    async def configure(self, request: Request, configuration: ops.Configuration) -> Nothing:
        self._wording = Wording(configuration.folders, TEMPLATES)
        self._placement = configuration.memory.recall
        return Nothing()

    async def build(self, request: Request, wanted: ops.BuildContext) -> ops.Context:
        limit = int(wanted.usable_tokens * FULL)
        context = None if wanted.outgrown else await self._build(request, wanted, None)
        if not context or wanted.system_tokens + _size(context.exchanges) > limit:
            room = int(wanted.usable_tokens * AFTER_FITTING) - wanted.system_tokens
            context = await self._build(request, replace(wanted, channel=None), room)
        context.earlier_tokens, context.limit = _size(context.exchanges[:-1]), limit
        return context

    async def _build(
        self, request: Request, wanted: ops.BuildContext, room: int | None
    ) -> ops.Context:
        """With `room`, all the exchanges are cut to so many tokens."""
        window, turn, small = wanted.context_tokens, wanted.turn, wanted.profile == "small"
        say = self._wording.of(request.ticket.agent, compact=small)
        summariser = Summariser(request, say, dry=wanted.dry)
        tools = [each.as_tool(core=each.core) for each in wanted.shortcuts] or wanted.tools
        examples = _examples(tools) + wanted.examples
        if small:
            await intent.prepare()

        def shown(turns: list[Turn]) -> tuple[list[Exchange], Briefing]:
            briefing = Briefing(wanted.shortcuts, say, in_folder=wanted.in_folder)
            return list(map(briefing.add if small else _stamped, turns)), briefing

        current = replace(shown([turn])[0][0], progress=wanted.progress)
        if room is not None:
            current = await long_turn.fit(current, int(room * _TURN_SHARE), summariser, say)

        past, memories = history.Past(), list[api.Match]()
        if wanted.with_history:
            past = await history.read(request, wanted, _size(examples), summariser)
            if room is not None:
                past.trim(room - _size([*examples, current]) - recall.budget(window))
            if self._placement != "off":
                memories = await recall.relevant(request, wanted, past.start)

        summaries = [Exchange(say("summaries", summaries=past.summary))] if past.summary else []
        (*recent, last), briefing = shown([*(placed.turn for placed in past.turns), turn])
        current.message = last.message
        recalled = recall.as_exchanges(memories) if self._placement == "history" else []
        block = (
            say("recalled", memories=recall.as_lines(memories)) if memories and not recalled else ""
        )
        sizes = {
            "examples": _size(examples),
            "summaries": _size(summaries),
            "history": _size(recent),
            "recalled": _size(recalled) + tokens.estimate(block),
            "message": _size([current]),
        }
        current.message = f"{block}\n\n{current.message}".lstrip()
        exchanges = image_room.fitted([*examples, *recalled, *summaries, *recent, current])
        parts = [api.PromptPart(*size) for size in sizes.items()]
        outside = any(memory.outside for memory in memories)
        return ops.Context(
            exchanges, parts, outside, briefing.described, len(examples), briefing.intent
        )

    async def replay(self, request: Request, wanted: ops.Replay) -> ops.Context:
        small = wanted.profile == "small"
        briefing = Briefing(wanted.shortcuts, self._wording.of(request.ticket.agent, compact=small))
        exchanges = list(map(briefing.add if small else _stamped, wanted.turns))
        return ops.Context(exchanges, described=briefing.described)

    async def compact(self, request: Request, wanted: ops.CompactHistory) -> api.Compacted:
        summariser = Summariser(request, self._wording.of(request.ticket.agent), dry=False)
        return await history.compact(request, wanted.context_tokens, summariser)


def _size(exchanges: list[Exchange]) -> int:
    return sum(map(tokens.in_prompt, exchanges))


def _stamped(turn: Turn) -> Exchange:
    """The time goes with each message and never changes, so the prompt's front doesn't either."""
    sent = time.strftime("[%a %Y-%m-%d %H:%M %Z]", time.localtime(turn.time))
    return Exchange(f"{sent}\n{turn.message}", turn.steps, turn.images)


def _examples(tools: list[Tool]) -> list[Exchange]:
    shown = ((tool, example) for tool in tools if tool.core for example in tool.examples)
    return [
        Exchange(
            example.message,
            [
                Call(f"example_{number}", tool.name, example.arguments),
                Result(f"example_{number}", True, example.result),
                Text(example.answer),
            ],
            tags_only=True,
        )
        for number, (tool, example) in enumerate(shown, 1)
    ]
