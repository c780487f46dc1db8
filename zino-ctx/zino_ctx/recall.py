"""The memories that bear on a message, within a small budget.

They stay with their message for as long as there is room, since taking them out makes the model's
server read all that follows again. Their text is fetched anew for each prompt, and kept nowhere.
"""

from dataclasses import replace

from zino_common import api, ops
from zino_common.config.templates import Say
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
    wanted = ops.Recall.for_message(message, window_start)
    known = prefetched.recalled if prefetched and prefetched.recall == wanted else None
    return _fitted((known or await request.call(ops.RECALL, wanted)).results, context_tokens)


async def again(
    request: Request, turns: list[ops.PlacedTurn], context_tokens: int
) -> list[list[api.Match]]:
    """What each of these turns was given, as far as it still exists."""
    ids = list({each: None for placed in turns for each in placed.turn.recalled})
    found = (await request.call(ops.RECALL_AGAIN, ids)).results if ids else []
    by_id = {memory.id: memory for memory in found}
    given = ([replace(by_id[i]) for i in placed.turn.recalled if i in by_id] for placed in turns)
    return [_fitted(memories, context_tokens) for memories in given]


def _fitted(found: list[api.Match], context_tokens: int) -> list[api.Match]:
    room, chosen = budget(context_tokens), list[api.Match]()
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


def as_blocks(given: list[list[api.Match]], say: Say) -> list[str]:
    """One for each message. Only a message's best memory is repeated from an earlier block."""
    blocks, shown = [], dict[str, int]()
    for memories in given:
        lines = []
        for memory in memories:
            line, longest = memory.line(), shown.get(memory.id, 0)
            if memory is memories[0] or len(line) > longest:
                shown[memory.id] = max(len(line), longest)
                lines.append(line)
        blocks.append(say("recalled", memories="\n".join(lines)) if lines else "")
    return blocks


def behind(block: str, exchange: Exchange) -> Exchange:
    return replace(exchange, message=f"{block}\n\n{exchange.message}") if block else exchange


def as_exchanges(memories: list[api.Match]) -> list[Exchange]:
    return [Exchange(f"{m.label()}\n{m.user}".strip(), [Text(m.assistant)]) for m in memories]
