"""Builds the message list: the tools' examples, the history that fits, and the new message."""

import time

from zino_common import ops, tokens
from zino_common.peer import Request
from zino_common.prompt import Exchange, Tool
from zino_common.record import Call, Result, Text

from . import window

HISTORY_SHARE = 0.5
"""Of the window. The rest is for the system prompt, the examples and the turn in hand."""


async def build(request: Request, wanted: ops.BuildContext) -> ops.Context:
    examples = _examples(wanted.tools)
    history: list[Exchange] = []
    if wanted.with_history and (budget := _history_budget(wanted, examples)):
        with request.peer.stream(ops.RECENT, ops.Recent(budget), request.ticket) as stream:
            recent = [placed async for placed in stream]
            await stream.result()
        turns = window.fit(recent, budget)
        history = [Exchange(_dated(turn.message, turn.time), turn.steps) for turn in turns]
    return ops.Context([*examples, *history, Exchange(_dated(wanted.message, wanted.time))])


def _history_budget(wanted: ops.BuildContext, examples: list[Exchange]) -> int:
    """The same from turn to turn, unless the message is so long that it needs the room."""
    size = wanted.context_tokens
    share = int(size * HISTORY_SHARE) - sum(tokens.of_exchange(**vars(e)) for e in examples)
    excess = max(tokens.estimate(wanted.message) - size // 8, 0)
    return max(share - excess, 0)


def _dated(message: str, moment: float) -> str:
    """The time goes with each message and never changes, so the prompt's front doesn't either."""
    return f"{time.strftime('[%a %Y-%m-%d %H:%M %Z]', time.localtime(moment))}\n{message}"


def _examples(tools: list[Tool]) -> list[Exchange]:
    shown = ((tool, example) for tool in tools for example in tool.examples)
    return [
        Exchange(
            example.message,
            [
                Call(f"example_{number}", tool.name, example.arguments),
                Result(f"example_{number}", True, example.result),
                Text(example.answer),
            ],
        )
        for number, (tool, example) in enumerate(shown, 1)
    ]
