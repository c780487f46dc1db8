"""Builds the message list: summaries, recent turns, recalled memories and the message."""

import time
from dataclasses import replace

from zino_common import api, ops
from zino_common.config.templates import Wording
from zino_common.prompt import image_budget, tokens
from zino_common.prompt.attachments import subject_of
from zino_common.prompt.parts import Exchange
from zino_common.prompt.record import Turn
from zino_common.wire.packed import pack, unpack
from zino_common.wire.peer import Request

from . import history, intent, long_turn, recall
from .preambles import Preambles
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
    async def configure(self, request: Request, configuration: ops.Configuration) -> None:
        self._wording = Wording(configuration.folders, TEMPLATES)
        self._placement = configuration.memory.recall

    async def build(self, request: Request, wanted: ops.BuildContext) -> ops.Context:
        limit = int(wanted.usable_tokens * FULL)
        if not wanted.outgrown:
            prefetched = unpack(ops.Prefetched, wanted.prefetched) if wanted.prefetched else None
            context = await self._build(request, wanted, prefetched, None)
            size = wanted.system_tokens + context.earlier_tokens + _size([context.current])
        if wanted.outgrown or size > limit:
            room = int(wanted.usable_tokens * AFTER_FITTING) - wanted.system_tokens
            context = await self._build(request, wanted, None, room - wanted.example_tokens)
        context.limit = limit
        return context

    async def _build(
        self,
        request: Request,
        wanted: ops.BuildContext,
        prefetched: ops.Prefetched | None,
        room: int | None,
    ) -> ops.Context:
        """With `room`, all the exchanges are cut to so many tokens."""
        window, turn, small = wanted.context_tokens, wanted.turn, wanted.profile == "small"
        say = self._wording.of(request.ticket.agent, compact=small)
        summariser = Summariser(request, say, dry=wanted.dry)
        examples, example_tokens = wanted.examples, wanted.example_tokens + _size(wanted.examples)
        if small:
            await intent.prepare()

        def shown(turns: list[Turn]) -> tuple[list[Exchange], Preambles]:
            preambles = Preambles(wanted.shortcuts, say, in_folder=wanted.in_folder)
            return list(map(preambles.add if small else _stamped, turns)), preambles

        current = replace(shown([turn])[0][0], progress=wanted.progress)
        if room is not None:
            current = await long_turn.fit(
                current, int((room + wanted.example_tokens) * _TURN_SHARE), summariser, say
            )

        past, memories = history.Past(), list[api.Match]()
        if wanted.with_history:
            past = await history.read(request, window, example_tokens, summariser, prefetched)
            if room is not None:
                past.trim(room - _size([*examples, current]) - recall.budget(window))
            if self._placement != "off":
                memories = await recall.relevant(
                    request, subject_of(turn.message), past.start, window, prefetched
                )

        summaries = [Exchange(say("summaries", summaries=past.summary))] if past.summary else []
        (*recent, last), preambles = shown([*(placed.turn for placed in past.turns), turn])
        current.message = last.message
        recalled = recall.as_exchanges(memories) if self._placement == "history" else []
        block = (
            say("recalled", memories=recall.as_lines(memories)) if memories and not recalled else ""
        )
        recalled_tokens = _size(recalled)
        sizes = {
            "examples": example_tokens,
            "summaries": _size(summaries),
            "history": _size(recent),
            "recalled": recalled_tokens + tokens.estimate(block),
            "message": _size([current]),
        }
        current.message = f"{block}\n\n{current.message}".lstrip()
        earlier = [*examples, *recalled, *summaries, *recent]
        size = example_tokens + sizes["summaries"] + sizes["history"] + recalled_tokens
        if (fitted := image_budget.fitted([*earlier, current])[:-1]) != earlier:
            size = wanted.example_tokens + _size(fitted)
        parts = [api.PromptPart(*each) for each in sizes.items()]
        outside = any(memory.outside for memory in memories)
        told = (preambles.described, len(examples), preambles.intent, preambles.host_work)
        return ops.Context(current, pack(fitted), parts, outside, *told, size)

    async def replay(self, request: Request, wanted: ops.Replay) -> ops.Replayed:
        small = wanted.profile == "small"
        preambles = Preambles(
            wanted.shortcuts, self._wording.of(request.ticket.agent, compact=small)
        )
        exchanges = list(map(preambles.add if small else _stamped, wanted.turns))
        return ops.Replayed([each.message for each in exchanges], preambles.described)

    async def compact(self, request: Request, window: int) -> api.Compacted:
        summariser = Summariser(request, self._wording.of(request.ticket.agent), dry=False)
        return await history.compact(request, window, summariser)


def _size(exchanges: list[Exchange]) -> int:
    return sum(map(tokens.in_prompt, exchanges))


def _stamped(turn: Turn) -> Exchange:
    """The time goes with each message and never changes, so the prompt's front doesn't either."""
    sent = time.strftime("[%a %Y-%m-%d %H:%M %Z]", time.localtime(turn.time))
    return Exchange(f"{sent}\n{turn.message}", turn.steps, turn.images)
