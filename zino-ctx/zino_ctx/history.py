"""A channel's past as the model sees it. It is compacted in large, rare steps; the turns stay."""

import contextlib
import json
from dataclasses import dataclass, field, replace

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.ops import Compaction, PlacedTurn, Summary
from zino_common.prompt import tokens
from zino_common.prompt.record import Interjection, Reasoning, Turn
from zino_common.service import utility
from zino_common.typed import decode
from zino_common.wire.operation import Nothing
from zino_common.wire.peer import Request

from . import window
from .summariser import NoSummary, Summariser

SHARES = {"summaries": 0.5, "window": 0.5, "buffer": 0.7}
"""Of the window. The rest is for the system prompt, recalled memories and the turn in hand."""
OLD_RESULT = 500
"""How many characters of an old tool output are kept."""
_READ_AT_MOST = 8
"""Times the budget: turns are far longer as stored than with their output shortened."""
_ENDED = "The turn ended here, unfinished. What follows is a new message."


@dataclass
class Past:
    summary: str = ""
    turns: list[PlacedTurn] = field(default_factory=list)

    @property
    def start(self) -> int | None:
        """The token from which the channel is shown word for word."""
        return next((placed.start for placed in self.turns if placed.whole), None)

    def trim(self, room: int) -> None:
        """For this request only."""
        self.summary = self.summary if tokens.estimate(self.summary) <= room // 2 else ""
        self.turns = _newest(self.turns, room - tokens.estimate(self.summary))


async def read(
    request: Request,
    context_tokens: int,
    used: int,
    summariser: Summariser,
    prefetched: ops.Prefetched | None,
) -> Past:
    view = prefetched.view if prefetched else await request.call(ops.VIEW, Nothing())
    budget = int(context_tokens * SHARES[view.history]) - used
    if budget <= 0:
        return Past()
    if view.history != "summaries":
        return Past("", window.fit(await _turns(request, ops.Recent(budget), prefetched), budget))

    state = view.compaction
    turns = await _turns(request, ops.Recent(budget * _READ_AT_MOST, state.covered), prefetched)
    shown = _shown(turns, state)
    size = _size(shown)
    too_long = size + tokens.estimate(_text(state)) > budget
    if too_long or not all(summary.text for summary in state.summaries):
        with contextlib.suppress(NoSummary):
            state = await _compacted(request, state, turns if too_long else [], budget, summariser)
            if not summariser.dry:
                await request.call(ops.SAVE_COMPACTION, state)
        shown = _shown(turns, state)
        size = _size(shown)
    summary = tokens.clip(_text(state), budget // 3)
    room = budget - tokens.estimate(summary)
    # Where summarising has failed, the turn goes on with a plain window.
    return Past(summary, shown if size <= room else window.fit(shown, room))


async def compact(request: Request, context_tokens: int, summariser: Summariser) -> api.Compacted:
    """On demand: a summary takes the place of every turn that is still shown."""
    view = await request.call(ops.VIEW, Nothing())
    if view.history != "summaries":
        problem = f"this channel's history is `{view.history}`, which shows no summaries"
        raise ZinoError("bad_request", f"{problem}; send a message with --history summaries first")
    state, budget = view.compaction, int(context_tokens * SHARES[view.history])
    turns = await _turns(request, ops.Recent(budget * _READ_AT_MOST, since=state.covered))
    shown = _shown(turns, state)
    before = _size(shown) + tokens.estimate(_text(state))
    if shown:
        try:
            await _summarise(state, shown, budget, summariser)
        except NoSummary as error:
            raise ZinoError("model_error", f"nothing was compacted: {error}") from None
    if (after := tokens.estimate(_text(state))) >= before:
        return api.Compacted(0, before, before)
    await request.call(ops.SAVE_COMPACTION, state)
    return api.Compacted(len(shown), before, after)


async def _compacted(
    request: Request,
    state: Compaction,
    turns: list[PlacedTurn],
    budget: int,
    summariser: Summariser,
) -> Compaction:
    longest = _longest(budget)
    summaries = [
        s if s.text else await _rewritten(request, s, longest, summariser) for s in state.summaries
    ]
    state = replace(state, summaries=summaries)
    if not turns:
        return state
    newest = turns[-1]
    state.shortened_until = newest.start if _size([newest]) <= budget // 4 else newest.end
    shown = _shown(turns, state)
    if _size(shown) + tokens.estimate(_text(state)) <= budget * 5 // 8:
        return state
    old = shown[: len(shown) - len(_newest(shown, budget * 3 // 8))]
    await _summarise(state, old, budget, summariser)
    return state


def _longest(budget: int) -> int:
    return min(budget // 10, 1000)


async def _summarise(
    state: Compaction, old: list[PlacedTurn], budget: int, summariser: Summariser
) -> None:
    """Adds a summary of these turns to the state, and merges its summaries if they are many."""
    summaries, longest = state.summaries, _longest(budget)
    if old:
        text = await summariser.of(_transcripts(old), longest)
        summaries.append(Summary(0, old[0].start, old[-1].end, text))
    # One that awaits rewriting would be lost in a merge.
    whole = all(summary.text for summary in summaries)
    if whole and tokens.estimate(_text(state)) > budget // 4 and len(summaries) > 1:
        merged = summaries[: max(len(summaries) - 1, 2)]
        text = await summariser.of([summary.text for summary in merged], longest)
        level = max(summary.level for summary in merged) + 1
        summaries[: len(merged)] = [Summary(level, merged[0].start, merged[-1].end, text)]


async def _rewritten(
    request: Request, summary: Summary, longest: int, summariser: Summariser
) -> Summary:
    """One that was emptied because it may have held something forgotten."""
    wanted = ops.Recent(longest * 100, since=summary.start, until=summary.end)
    return replace(
        summary, text=await summariser.of(_transcripts(await _turns(request, wanted)), longest)
    )


async def _turns(
    request: Request, wanted: ops.Recent, prefetched: ops.Prefetched | None = None
) -> list[PlacedTurn]:
    had = prefetched and prefetched.recent
    if prefetched and had and had.since == wanted.since and had.tokens <= wanted.tokens:
        stored = prefetched.turns
    else:
        stored = (page := await request.call(ops.RECENT, wanted)).turns
        while page.more:
            page = await request.call(ops.RECENT, replace(wanted, since=stored[-1].end))
            stored += page.turns
    return [PlacedTurn(each.start, each.end, _decoded(each.record)) for each in stored]


def _decoded(record: str) -> Turn:
    """Without its reasoning, which is never shown again."""
    turn = decode(Turn, json.loads(record))
    match turn.steps[-1:]:
        # A steer that a turn ends with would otherwise read as a part of the next message.
        case [Interjection(sender="user")] if turn.stop_reason != "answer":
            turn.steps.append(Interjection(_ENDED, "ZINO", ""))
    turn.steps = [step for step in turn.steps if not isinstance(step, Reasoning)]
    return turn


def _shown(turns: list[PlacedTurn], state: Compaction) -> list[PlacedTurn]:
    def shown(placed: PlacedTurn) -> PlacedTurn:
        if placed.end > state.shortened_until:
            return placed
        steps = window.aged(placed.turn.steps, OLD_RESULT)
        return replace(placed, turn=replace(placed.turn, steps=steps))

    return [shown(placed) for placed in turns if placed.start >= state.covered]


def _newest(turns: list[PlacedTurn], room: int) -> list[PlacedTurn]:
    for count, placed in enumerate(reversed(turns)):
        if (room := room - _size([placed])) < 0:
            return turns[len(turns) - count :]
    return turns


def _size(turns: list[PlacedTurn]) -> int:
    return sum(tokens.of_exchange(p.turn.message, p.turn.steps, len(p.turn.images)) for p in turns)


def _text(state: Compaction) -> str:
    return "\n\n".join(summary.text for summary in state.summaries if summary.text)


def _transcripts(turns: list[PlacedTurn]) -> list[str]:
    return [utility.transcript(placed.turn.message, placed.turn.steps) for placed in turns]
