"""Compacts the turn in hand. The task stays whole, and no call is parted from its result."""

from dataclasses import replace

from zino_common.config.templates import Say
from zino_common.prompt import tokens
from zino_common.prompt.image_budget import keeping, without_images
from zino_common.prompt.parts import Exchange
from zino_common.prompt.record import Result, Step
from zino_common.service import utility

from .history import OLD_RESULT
from .summariser import NoSummary, Summariser
from .window import aged, with_results_shortened

_SHORTEST_RESULT = 100
_LEAST_ROOM = 200
_NO_ROOM = "[Not all of its images are shown, as the context window is too small for them.]"


async def fit(turn: Exchange, budget: int, summariser: Summariser, say: Say) -> Exchange:
    room = max(budget - tokens.of_exchange(turn.message, [], len(turn.images)), _LEAST_ROOM)
    if not turn.steps or _size(turn.steps) + tokens.estimate(turn.progress) <= room:
        return turn
    longest = min(room // 4, 1000)
    *older, last = _rounds(turn.steps)
    rounds = [aged(steps, OLD_RESULT) for steps in older]
    rounds.append(_squeezed(last, room - longest))
    folded: list[list[Step]] = []
    while rounds and sum(map(_size, rounds)) > room - longest:
        folded.append(rounds.pop(0))
    turn = replace(turn, steps=[step for steps in rounds for step in steps])
    if folded:
        pieces = [turn.progress, *(utility.transcript("", steps) for steps in folded)]
        try:
            progress = await summariser.of([f"Task: {turn.message}", *pieces], longest)
        except NoSummary:
            progress = tokens.clip("\n".join(pieces).strip(), longest)
        turn.progress = say("progress", progress=progress)
    return turn


def _rounds(steps: list[Step]) -> list[list[Step]]:
    """Each is one reply, with the results of its calls."""
    rounds: list[list[Step]] = [[]]
    for step in steps:
        if rounds[-1] and isinstance(rounds[-1][-1], Result) and not isinstance(step, Result):
            rounds.append([])
        rounds[-1].append(step)
    return rounds


def _squeezed(steps: list[Step], room: int) -> list[Step]:
    steps = _with_fewer_images(steps, room)
    limit, squeezed = room * tokens.BYTES_PER_TOKEN, steps
    while _size(squeezed) > room and limit > _SHORTEST_RESULT:
        squeezed = with_results_shortened(steps, limit := limit * 3 // 4)
    return squeezed


def _with_fewer_images(steps: list[Step], room: int) -> list[Step]:
    """The first that fit, beside text that may claim half of the room."""
    text = min(_size(without_images(steps, _NO_ROOM)), room // 2)
    left, fewer = (room - text) // tokens.PER_IMAGE, list[Step]()
    for step in steps:
        if isinstance(step, Result):
            step = keeping(step, step.images[:left], _NO_ROOM)
            left -= len(step.images)
        fewer.append(step)
    return fewer


def _size(steps: list[Step]) -> int:
    return tokens.in_prompt(Exchange("", steps))
