"""A channel's past as the model sees it. It is compacted in large, rare steps; the turns stay."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from zino_common import api, ops
from zino_common.errors import ZinoError
from zino_common.ops import Compaction, PlacedTurn, Summary
from zino_common.prompt import tokens
from zino_common.prompt.record import Interjection, Reasoning, Turn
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
    moved: bool = False
    """Whether it begins otherwise than in the last turn's prompt."""
    cut: int = 0
    """Where a window was cut ahead of its time."""

    @property
    def start(self) -> int | None:
        """The token from which the channel is shown word for word."""
        return next((placed.start for placed in self.turns if placed.whole), None)

    @property
    def end(self) -> int:
        return self.turns[-1].end if self.turns else 0

    def trimmed(self, room: int) -> "Past":
        """For one request only."""
        summary = self.summary if tokens.estimate(self.summary) <= room // 2 else ""
        return Past(summary, _newest(self.turns, room - tokens.estimate(summary)), cut=self.cut)


class History:
    """With summaries, it may outgrow its share, in tokens, until the prompt is full."""

    def __init__(
        self,
        request: Request,
        summariser: Summariser,
        view: ops.View,
        share: int,
        fits: Callable[[Past], bool],
    ) -> None:
        self._request = request
        self._summariser = summariser
        self._summarised = view.history == "summaries"
        self._state = view.compaction
        self._share = share
        self._fits = fits
        """Whether it leaves room for the rest, with all that goes before its messages."""
        self._turns: list[PlacedTurn] = []

    async def read(self, prefetched: ops.Prefetched | None) -> Past:
        """As the last turn's prompt had it, and that turn."""
        if self._share <= 0:
            return Past()
        if not self._summarised:
            self._turns = await _turns(self._request, ops.Recent(self._share), prefetched)
            cut = max((placed.turn.shown_since for placed in self._turns), default=0)
            turns = window.fit(self._turns, self._share, cut)
            return Past("", turns, window.has_moved(self._turns, self._share, cut))
        wanted = ops.Recent(self._share * _READ_AT_MOST, self._state.covered)
        self._turns = await _turns(self._request, wanted, prefetched)
        emptied = not all(summary.text for summary in self._state.summaries)
        return self._past(moved=emptied and await self._compact([]))

    async def with_room(self, past: Past) -> Past:
        """The prompt is full. If that is the fault of the turn in hand, nothing changes."""
        is_short = _size(past.turns) + tokens.estimate(past.summary) <= self._share
        if not past.turns or (self._fits(past) and (is_short or not self._summarised)):
            return past
        if not self._summarised:
            cut = window.next_cut(past.turns, self._share)
            return Past("", window.fit(self._turns, self._share, cut), moved=True, cut=cut)
        if await self._compact(self._turns):
            return self._past(moved=True)
        # Where summarising has failed, the turn goes on with a plain window.
        room = self._share - tokens.estimate(past.summary)
        return Past(past.summary, window.fit(past.turns, room))

    async def _compact(self, turns: list[PlacedTurn]) -> bool:
        try:
            state = await _compacted(
                self._request, self._state, turns, self._share, self._summariser
            )
        except NoSummary:
            return False
        self._state = state
        if not self._summariser.dry:
            await self._request.call(ops.SAVE_COMPACTION, state)
        return True

    def _past(self, *, moved: bool) -> Past:
        summary = tokens.clip(_text(self._state), self._share // 3)
        return Past(summary, _shown(self._turns, self._state), moved)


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
    # However short they are when shown, turns must be summarised before they can no longer be read.
    far = newest.end - budget * _READ_AT_MOST // 2
    if _size(shown) + tokens.estimate(_text(state)) <= budget * 5 // 8 and turns[0].start >= far:
        return state
    near = [placed for placed in shown if placed.start >= (far + newest.end) // 2] or shown[-1:]
    old = shown[: len(shown) - len(_newest(near, budget * 3 // 8))]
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
        text = await summariser.of_turns([placed.turn for placed in old], longest)
        summaries.append(Summary(0, old[0].start, old[-1].end, text))
    # One that awaits rewriting would be lost in a merge.
    whole = all(summary.text for summary in summaries)
    if whole and tokens.estimate(_text(state)) > budget // 3 and len(summaries) > 1:
        merged = summaries[: max(len(summaries) - 1, 2)]
        text = await summariser.of_summaries([summary.text for summary in merged], longest)
        level = max(summary.level for summary in merged) + 1
        summaries[: len(merged)] = [Summary(level, merged[0].start, merged[-1].end, text)]


async def _rewritten(
    request: Request, summary: Summary, longest: int, summariser: Summariser
) -> Summary:
    """One that was emptied because it may have held something forgotten."""
    wanted = ops.Recent(longest * 100, since=summary.start, until=summary.end)
    turns = [placed.turn for placed in await _turns(request, wanted)]
    return replace(summary, text=await summariser.of_turns(turns, longest))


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
