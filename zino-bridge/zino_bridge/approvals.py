"""What a chat's turn asks its user: an approval, or a question."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from zino_common.errors import ZinoError, clipped
from zino_common.escaping import escaped

from .pairing import Choice, Pairing
from .service import Block
from .state import Card, Received, Turn

if TYPE_CHECKING:
    from zino_common import api

_YES = {
    "once": Choice("once", "Allow once", "✅"),
    "channel": Choice("channel", "Allow in this conversation", "💬"),
    "time": Choice("time", "Allow for an hour", "⏳"),
    "always": Choice("always", "Always allow", "🔓"),
}
_DENY = Choice("no", "Deny", "❌")
_REPLIES = [Choice("once", "Yes", "✅"), Choice("no", "Don't answer", "❌")]
_HOUR = 3600
_HOW_TO_REPLY = "(Your next message is the answer.)"
NOT_AUTHENTIC = "others could press a button here in your name"


async def ask(pairing: Pairing, chat: str, turn: Turn, approval: api.Approval) -> None:
    name = approval.approval_id
    # A turn that is followed again tells again of what has long been decided.
    if name in turn.asked or name not in [
        each.approval_id for each in (await pairing.call("approval.list")).approvals
    ]:
        return
    authentic = await pairing.is_authentic(chat)
    turn.asked.append(name)
    card = Card("approval", name, chat, [], time.time(), turn.turn_id)
    if approval.kind == "question" and authentic:
        card.kind, choices = "question", _REPLIES
        card.blocks = [Block("plain", f"{approval.detail}\n\n{_HOW_TO_REPLY}")]
        if not pairing.has_room(card.blocks, choices):  # Reading it in parts allows nothing.
            pairing.say(chat, approval.detail)
            card.blocks = [Block("plain", _HOW_TO_REPLY)]
    else:
        offered = [choice for scope, choice in _YES.items() if scope in approval.scopes]
        card.blocks = _whole(approval)
        choices = [*offered[: pairing.service.max_buttons - 1], _DENY]
        if not (authentic and pairing.has_room(card.blocks, choices)):
            why = "it is too long to show whole" if authentic else NOT_AUTHENTIC
            card.blocks, choices = _referred(approval, why), [_DENY]
    pairing.show(card, choices)


def _whole(approval: api.Approval) -> list[Block]:
    act = f"{approval.title}\n\n{approval.detail}".strip("\n")
    lines = [approval.reason and f"Why: {approval.reason}", approval.if_no]
    if approval.kind != "call" and set(approval.scopes) != {"once"}:
        lines.append(f"A yes for more than once lets any later call {approval.title}.")
    remarks = "\n".join(filter(None, lines))
    blocks = [Block("plain", "Approval needed:"), Block("verbatim", escaped(act))]
    return [*blocks, Block("plain", escaped(remarks))] if remarks else blocks


def _referred(approval: api.Approval, why: str) -> list[Block]:
    title, name = clipped(approval.title, 200), clipped(approval.approval_id, 64)
    how = f"At a terminal, `zino-cli approvals` shows it, as {name}."
    return [
        Block(
            "plain", escaped(f"Approval needed: {title}\nIt can't be allowed here, as {why}. {how}")
        )
    ]


def decided(pairing: Pairing, event: api.Decided) -> None:
    for card in pairing.person.cards[:]:
        if card.turn_id and card.subject == event.approval_id and not card.taken_by:
            late = "Not answered in time, or refused elsewhere."
            pairing.close(card, "Answered elsewhere." if event.allowed else late)


def withdraw(pairing: Pairing, turn: Turn) -> None:
    for card in pairing.person.cards[:]:
        if card.turn_id == turn.turn_id and not card.taken_by:
            pairing.close(card, "The turn has ended.")


async def choose(pairing: Pairing, card: Card, meaning: str) -> None:
    decision = {"allow": True, "scope": meaning, "seconds": _HOUR} if meaning in _YES else {}
    choices = _REPLIES if card.kind == "question" else [*_YES.values(), _DENY]
    label = next(choice.label for choice in choices if choice.meaning == meaning)
    taken = await _answer(pairing, card, **{"allow": False, **decision})
    pairing.close(card, f"You chose: {label}." if taken else "This no longer waits for an answer.")


async def answer_question(pairing: Pairing, received: Received) -> bool:
    """Whether the message was the answer to one."""
    event, again = received.event, received.answers is not None
    for card in pairing.person.cards:
        is_open = card.kind == "question" and card.chat == event.chat and card.made <= received.time
        if is_open and card.taken_by in (None, event.event_id):
            received.answers, card.taken_by = card.subject, event.event_id
            pairing.save()
            taken = await _answer(pairing, card, allow=True, text=event.text) or again
            pairing.close(card, "Answered." if taken else "Not answered in time.")
            received.answers = card.subject if taken else None
            return taken
    return again


async def _answer(pairing: Pairing, card: Card, **decision: object) -> bool:
    try:
        await pairing.call("approval.answer", approval_id=card.subject, **decision)
    except ZinoError as error:
        if error.code != "not_found":
            raise
        return False
    return True
