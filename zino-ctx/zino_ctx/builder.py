"""Builds the message list: summaries, recent turns, recalled memories and the message."""

import time
from dataclasses import dataclass, replace

from zino_common import api, ops
from zino_common.config.templates import Say, Wording
from zino_common.prompt import image_budget, tokens
from zino_common.prompt.parts import Exchange
from zino_common.prompt.record import Turn
from zino_common.wire.packed import pack, unpack
from zino_common.wire.peer import Request

from . import history, intent, long_turn, recall
from .earlier import FULL, Chooser, Earlier
from .history import Past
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
AFTER_FITTING = 0.65
"""A share of the window. The gap to FULL makes fitting rare, as it costs the server its cache."""
_TURN_SHARE = 0.6
"""Of the room that is left when a turn has outgrown the window."""


@dataclass
class _Parts:
    summaries: list[Exchange]
    recent: list[Exchange]
    current: Exchange
    preambles: Preambles


class _Shown:
    """A past and the turn in hand as exchanges. That is slow for a small model, so it is kept."""

    def __init__(self, wanted: ops.BuildContext, say: Say) -> None:
        self._wanted, self._say = wanted, say
        self._last: tuple[Past, _Parts] | None = None

    def of(self, past: Past) -> _Parts:
        if self._last and self._last[0] is past:
            return self._last[1]
        wanted, say = self._wanted, self._say
        preambles = Preambles(wanted.shortcuts, say, in_folder=wanted.in_folder)
        turns = [*(placed.turn for placed in past.turns), wanted.turn]
        *recent, current = map(preambles.add if wanted.profile == "small" else _stamped, turns)
        summaries = [Exchange(say("summaries", summaries=past.summary))] if past.summary else []
        parts = _Parts(summaries, recent, replace(current, progress=wanted.progress), preambles)
        self._last = (past, parts)
        return parts

    def size(self, past: Past) -> int:
        parts = self.of(past)
        return _size(parts.summaries + parts.recent)


class Builder:
    async def configure(self, request: Request, configuration: ops.Configuration) -> None:
        self._wording = Wording(configuration.folders, TEMPLATES)
        self._placement = configuration.memory.recall

    async def build(self, request: Request, wanted: ops.BuildContext) -> ops.Context:
        small = wanted.profile == "small"
        say = self._wording.of(request.ticket.agent, compact=small)
        summariser = Summariser(request, self._wording, dry=wanted.dry)
        if small:
            await intent.prepare()
        shown = _Shown(wanted, say)
        chooser = Chooser(request, wanted, self._placement, say, summariser, shown.size)
        current, earlier = shown.of(Past()).current, Earlier()
        if wanted.with_history:
            prefetched = unpack(ops.Prefetched, wanted.prefetched) if wanted.prefetched else None
            earlier = await chooser.choose(prefetched, _size([current]))
        context = self._context(wanted, shown.of(earlier.past), earlier, say)

        size = wanted.system_tokens + context.earlier_tokens + _size([context.current])
        if size <= wanted.usable_tokens * FULL:
            return context
        room = int(wanted.usable_tokens * AFTER_FITTING) - wanted.system_tokens
        current = await long_turn.fit(current, int(room * _TURN_SHARE), summariser, say)
        if wanted.with_history:
            room -= wanted.example_tokens + _size([*wanted.examples, current])
            earlier = await chooser.trimmed(earlier, room)
        parts = shown.of(earlier.past)
        parts.current = replace(current, message=parts.current.message)
        return self._context(wanted, parts, earlier, say)

    def _context(
        self, wanted: ops.BuildContext, shown: _Parts, earlier: Earlier, say: Say
    ) -> ops.Context:
        examples, memories, preambles = wanted.examples, earlier.given[-1], shown.preambles
        recalled = recall.as_exchanges(memories) if self._placement == "history" else []
        *blocks, block = recall.as_blocks([[]] if recalled else earlier.given, say)
        sizes = {
            "examples": wanted.example_tokens + _size(examples),
            "summaries": _size(shown.summaries),
            "history": _size(shown.recent),
            "recalled": _size(recalled) + sum(map(tokens.estimate, [*blocks, block])),
            "message": _size([shown.current]),
        }
        recent = map(recall.behind, [""] * (len(shown.recent) - len(blocks)) + blocks, shown.recent)
        current = recall.behind(block, shown.current)
        *before, _ = image_budget.fitted([*examples, *recalled, *shown.summaries, *recent, current])
        return ops.Context(
            current,
            pack(before),
            [api.PromptPart(*each) for each in sizes.items()],
            outside=any(memory.outside for given in earlier.given for memory in given),
            described=preambles.described,
            examples=len(examples),
            intent=preambles.intent,
            host_work=preambles.host_work,
            earlier_tokens=wanted.example_tokens + _size(before),
            limit=int(wanted.usable_tokens * FULL),
            recalled=memories,
            shown_since=earlier.past.cut,
            recalled_since=earlier.since,
        )

    async def replay(self, request: Request, wanted: ops.Replay) -> ops.Replayed:
        small = wanted.profile == "small"
        preambles = Preambles(
            wanted.shortcuts, self._wording.of(request.ticket.agent, compact=small)
        )
        exchanges = list(map(preambles.add if small else _stamped, wanted.turns))
        return ops.Replayed([each.message for each in exchanges], preambles.described)

    async def compact(self, request: Request, window: int) -> api.Compacted:
        summariser = Summariser(request, self._wording, dry=False)
        return await history.compact(request, window, summariser)


def _size(exchanges: list[Exchange]) -> int:
    return sum(map(tokens.in_prompt, exchanges))


def _stamped(turn: Turn) -> Exchange:
    """The time goes with each message and never changes, so the prompt's front doesn't either."""
    sent = time.strftime("[%a %Y-%m-%d %H:%M %Z]", time.localtime(turn.time))
    return Exchange(f"{sent}\n{turn.message}", turn.steps, turn.images)
