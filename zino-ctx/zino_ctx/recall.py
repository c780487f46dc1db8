"""The memories that bear on a message, within a small budget."""

from zino_common import api, ops
from zino_common.prompt import tokens
from zino_common.prompt.parts import Exchange
from zino_common.prompt.record import Text
from zino_common.wire.peer import Request


def budget(context_tokens: int) -> int:
    return min(context_tokens // 12, 1500)


async def relevant(
    request: Request,
    message: str,
    window_start: int | None,
    context_tokens: int,
    prefetched: ops.Prefetched | None,
) -> list[api.Match]:
    wanted, room = ops.Recall.for_message(message, window_start), budget(context_tokens)
    known = prefetched.recalled if prefetched and prefetched.recall == wanted else None
    found = (known or await request.call(ops.RECALL, wanted)).results
    chosen: list[api.Match] = []
    # A fork holds copies of its original's memories.
    for memory in {(m.user, m.assistant): m for m in found}.values():
        # The best gets the most room, and none takes it all.
        share = max(room // 2, min(room, 100))
        for_user = max(share // 2, share - tokens.estimate(memory.assistant))
        memory.user = tokens.clip(memory.user, for_user)
        memory.assistant = tokens.clip(memory.assistant, share - tokens.estimate(memory.user))
        if (room := room - tokens.estimate(memory.line())) < 0:
            break
        chosen.append(memory)
    return chosen


def as_lines(memories: list[api.Match]) -> str:
    return "\n".join(memory.line() for memory in memories)


def as_exchanges(memories: list[api.Match]) -> list[Exchange]:
    return [Exchange(f"{m.label()}\n{m.user}".strip(), [Text(m.assistant)]) for m in memories]
