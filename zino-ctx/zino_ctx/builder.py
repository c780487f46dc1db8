"""Builds the message list: the tools' examples, the history that fits, and the new message."""

import time

from zino_common import ops, tokens
from zino_common.peer import Request
from zino_common.prompt import Exchange, Tool
from zino_common.record import MAX_IMAGE_CHARACTERS, Call, Result, Text, Turn

from . import window

HISTORY_SHARE = 0.5
"""Of the window. The rest is for the system prompt, the examples and the turn in hand."""


async def build(request: Request, wanted: ops.BuildContext) -> ops.Context:
    examples, turn = _examples(wanted.tools), wanted.turn
    size = wanted.context_tokens
    turns = [window.squeeze(turn, int(size * HISTORY_SHARE)) if wanted.squeeze else turn]
    if wanted.with_history and (budget := _history_budget(size, turns[0], examples)):
        with request.peer.stream(ops.RECENT, ops.Recent(budget), request.ticket) as stream:
            recent = [placed async for placed in stream]
            await stream.result()
        turns[:0] = window.fit(recent, budget)
    exchanges = [Exchange(_dated(t.message, t.time), t.steps, t.images) for t in turns]
    _drop_old_images(exchanges)
    return ops.Context(examples + exchanges)


def _history_budget(size: int, turn: Turn, examples: list[Exchange]) -> int:
    """The same from turn to turn, unless the turn in hand is so long that it needs the room."""
    share = int(size * HISTORY_SHARE) - sum(
        tokens.of_exchange(e.message, e.steps) for e in examples
    )
    excess = max(tokens.of_exchange(turn.message, turn.steps, len(turn.images)) - size // 8, 0)
    return max(share - excess, 0)


def _drop_old_images(exchanges: list[Exchange]) -> None:
    """They are small in tokens but large in bytes, and a prompt must fit in a frame."""
    total = 0
    for exchange in reversed(exchanges):
        total += sum(len(image.data) for image in exchange.images)
        if exchange.images and total > MAX_IMAGE_CHARACTERS:
            exchange.images = []
            exchange.message += "\n[Its images are no longer shown.]"


def _dated(message: str, moment: float) -> str:
    """The time goes with each message and never changes, so the prompt's front doesn't either."""
    return f"{time.strftime('[%a %Y-%m-%d %H:%M %Z]', time.localtime(moment))}\n{message}"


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
