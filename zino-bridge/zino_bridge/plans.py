"""Offers a plan with zino-host's question, and signs a yes to that very text.

The daemon may lie. So what is signed comes from the card, as it was stored before it was sent, and
from the pairing. The question stands last, alone in a fixed font; whatever else the daemon has to
say stands before the heading, unformatted and behind a margin.
"""

from __future__ import annotations

import contextlib
import re
import time
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Literal

from zino_common.errors import ZinoError, clipped
from zino_common.escaping import escaped
from zino_common.root import consent
from zino_common.root.consent import Consent
from zino_sdk.errors import NotFound

from . import signing
from .approvals import NOT_AUTHENTIC
from .pairing import Choice, Pairing
from .retrying import is_passing
from .sender import headed
from .service import Block
from .state import Card, Outgoing, Received, random_id, trim

if TYPE_CHECKING:
    from zino_common import api

MAX_OFFERED = 5
"""At one time."""
OFFER_SECONDS = 12 * 3600
CONSENT_SECONDS = consent.LONGEST_SECONDS - 30

_CHOICES = {
    "plan": [Choice("yes", "Apply", "✅"), Choice("no", "Dismiss", "❌")],
    "undo": [Choice("yes", "Undo it", "✅"), Choice("no", "Keep it", "❌")],
}
_UNDO = [Choice("undo", "Undo", "🔙")]
_MARGIN = "│ "
_REMEMBERED = 100
_TO_UNDO = "At a terminal, `zino-cli plans` shows it, and `zino-cli undo` takes it back."


@dataclass
class Refusal:
    text: str


async def prepare(pairing: Pairing, chat: str, plan_id: str, *, undo: bool) -> Card | Refusal:
    if not re.fullmatch(r"[\w-]{1,64}", plan_id, re.ASCII):
        return Refusal("A plan can't be offered here: its id is malformed.")
    kind: Literal["plan", "undo"] = "undo" if undo else "plan"
    try:
        offer: api.Offer = await pairing.call("plan.prepare", plan_id=plan_id, undo=undo)
    except ZinoError as error:
        if is_passing(error):
            raise
        why = clipped(escaped(error.message, kept=""), 500)
    else:
        heading = f"{'Undo' if undo else 'Apply'} the plan {plan_id} as root? All that a yes does:"
        blocks = [Block("plain", heading), Block("verbatim", offer.question)]
        if not _is_sound(offer):
            why = "its question holds characters that could hide a part of it"
        elif (account := pairing.person.account) not in (offer.approvers or []):
            why = f"root has not listed {account} among {pairing.person.user}'s approvers"
        elif not await pairing.is_authentic(chat):
            why = NOT_AUTHENTIC
        elif not pairing.has_room(blocks, _CHOICES[kind]):
            why = "its question is too long to show whole"
        else:
            return Card(kind, plan_id, chat, blocks, time.time(), None, offer.host, offer.digest)
    if undo:
        return Refusal(f"The plan {plan_id} can't be undone here: {why}.\n{_TO_UNDO}")
    how = f"At a terminal, run: zino-cli plans apply {plan_id}"
    return Refusal(f"The plan {plan_id} can't be applied here: {why}.\n{how}")


def _is_sound(offer: api.Offer) -> bool:
    texts = (offer.question, offer.host, offer.digest)
    return (
        all(isinstance(text, str) and text.strip() for text in texts)
        and escaped(offer.question) == offer.question
        and escaped(offer.host[:300], kept="") == offer.host
        and bool(re.fullmatch("[0-9a-f]{64}", offer.digest))
    )


async def present(
    pairing: Pairing,
    chat: str,
    text: str,
    plan_ids: list[str],
    report_id: str | None = None,
    heading: str = "",
    *,
    undo: bool = False,
) -> None:
    """Queues some Markdown and its plans in one step, and in one message if there is room."""
    offers = [await prepare(pairing, chat, each, undo=undo) for each in plan_ids[:MAX_OFFERED]]
    if len(plan_ids) > MAX_OFFERED:
        offers.append(Refusal(f"{len(plan_ids) - MAX_OFFERED} more wait; see `zino-cli plans`."))
    cards = [each for each in offers if isinstance(each, Card)]
    refusals = [Block("plain", each.text) for each in offers if isinstance(each, Refusal)]
    if (said := headed(heading, text)) and cards:
        joined = [Block("plain", _quoted(f"{heading}\n\n{text}")), *cards[0].blocks]
        if pairing.has_room(joined, _CHOICES[cards[0].kind]):
            said, cards[0].blocks = [], joined
    if said and refusals and pairing.fits(joined := [*said, *refusals]):
        pairing.add(Outgoing(chat, joined, report_id=report_id))
        said, refusals = [], []
    if said:
        pairing.say(chat, text, "markdown", report_id, heading)
    for refusal in refusals:
        pairing.say(chat, refusal.text, "plain", report_id)
    for card in cards:
        withdraw(pairing, card.subject, "It is shown again below.", card.kind)
        pairing.show(card, _CHOICES[card.kind], report_id)
        pairing.person.plan_chats[card.subject] = chat
    trim(pairing.person.plan_chats, _REMEMBERED)


def _quoted(markdown: str) -> str:
    bare = re.sub(r"(?m)^ *```\w*\n?", "", markdown).replace("**", "").strip()
    # Those two only shape an emoji.
    lines = escaped(bare, kept="\n\t\u200d\ufe0f").split("\n")
    return "\n".join(_MARGIN + line for line in lines)


def withdraw(pairing: Pairing, plan_id: str, why: str, *kinds: str) -> None:
    for card in pairing.person.cards[:]:
        if card.subject == plan_id and card.kind in kinds and not card.taken_by:
            pairing.close(card, why)


def offer_undo(
    pairing: Pairing, chat: str, text: str, plan_id: str, report_id: str, heading: str
) -> None:
    """Its button signs nothing. It asks for the question."""
    blocks = headed(heading, text)
    if not pairing.has_room(blocks, _UNDO):
        pairing.say(chat, text, "markdown", report_id, heading)
        blocks = [Block("plain", "It can be undone.")]
    pairing.show(Card("outcome", plan_id, chat, blocks, time.time()), _UNDO, report_id)


async def choose(pairing: Pairing, card: Card, meaning: str, received: Received) -> None:
    # It may have changed since the offer.
    if meaning == "yes" and not (card.signed or await pairing.is_authentic(card.chat)):
        raise ZinoError("forbidden", f"nothing was done, as {NOT_AUTHENTIC}")
    plan_id, undo, now = card.subject, card.kind != "plan", time.time()
    waited = now - min(received.event.time or now, received.time)
    if meaning == "no":
        if not undo:
            with contextlib.suppress(NotFound):
                await pairing.call("plan.drop", plan_id=plan_id)
        pairing.close(card, "Kept." if undo else "Dismissed.")
    elif meaning == "undo":
        await present(pairing, card.chat, "", [plan_id], undo=True)
        pairing.close(card, "You asked to undo it.")
    elif card.signed or (0 <= now - card.made < OFFER_SECONDS and waited < CONSENT_SECONDS):
        await _apply(pairing, card)
    else:
        stale = "That was a while ago, so nothing was done. This is how it stands now."
        await present(pairing, card.chat, stale, [plan_id], undo=undo)
        pairing.close(card, "Too old; it is shown again below.")


async def _apply(pairing: Pairing, card: Card) -> None:
    person, undo = pairing.person, card.kind == "undo"
    if card.signed is None:
        shown, expires = consent.digest(card.blocks[-1].text), int(time.time()) + CONSENT_SECONDS
        yes = Consent(
            card.host, person.user, person.account, card.digest, shown, expires, random_id()
        )
        card.signed = await signing.sign(pairing.folders, yes)
        pairing.save()  # Before it leaves, so that no kill can lead to a second one.
    if time.time() >= card.signed.consent.expires:
        problem = "ZINO did not confirm that it got your yes, which has now expired"
        raise ZinoError("timeout", f"{problem}; if no outcome follows, nothing was done")
    await pairing.call("plan.apply", plan_id=card.subject, undo=undo, signed=asdict(card.signed))
    pairing.close(card, "You said yes. The outcome follows.")
