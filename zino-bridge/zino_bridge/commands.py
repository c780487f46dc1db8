"""What a person tells the bridge itself. None of it reaches the model."""

import re
from collections.abc import Awaitable, Callable

from zino_common.errors import ZinoError

from . import plans
from .pairing import Pairing

_HELP = """Write to me as you would at the terminal. Files and pictures go both ways, and a \
message that you send while I work steers that work.

/stop ends the work in hand
/new begins a new conversation
/plans shows the plans that wait for you
/status shows how ZINO is doing

If your app keeps / for itself, write ! in its place."""


async def _stop(pairing: Pairing, chat: str) -> None:
    """Each turn says so itself as it ends."""
    if not (turns := pairing.chat(chat).turns[::-1]):
        pairing.say(chat, "Nothing is running.")
    for turn in turns:
        await pairing.call("turn.cancel", turn_id=turn.turn_id)


async def _new(pairing: Pairing, chat: str) -> None:
    pairing.chat(chat).channel = None
    for alert in pairing.chat(chat).alerts:
        alert.told = True
    pairing.say(chat, "This is a new conversation.")


async def _help(pairing: Pairing, chat: str) -> None:
    pairing.say(chat, _HELP)


async def _status(pairing: Pairing, chat: str) -> None:
    person, own = pairing.person, pairing.chat(chat)
    try:
        status = await pairing.call("status")
    except ZinoError as error:
        lines = [f"ZINO doesn't answer: {error}"]
    else:
        lines = [f"ZINO {status.version} is up, with the model {status.model or '(none)'}."]
        lines += [
            f"zino-{s.name} is down: {s.problem}" for s in status.services if s.state == "down"
        ]
        lines += [f"{each.name}: {each.problem}" for each in status.chats if each.problem]
    lines.append(f"You are {person.user}, as {person.account}.")
    lines += [f"This conversation is the channel {own.channel}."] if own.channel else []
    lines.append("I am working on your message." if own.turns else "Nothing is running here.")
    pairing.say(chat, "\n".join(lines))


async def _plans(pairing: Pairing, chat: str) -> None:
    waiting = [each.plan_id for each in reversed((await pairing.call("plan.list")).plans)]
    await plans.present(pairing, chat, "" if waiting else "No plan is waiting.", waiting)


Command = Callable[[Pairing, str], Awaitable[None]]
IN_ORDER: dict[str, Command] = {"stop": _stop, "new": _new}
"""These wait for the messages before them."""
ALL = {**IN_ORDER, "help": _help, "start": _help, "status": _status, "plans": _plans}


def name_in(text: str) -> str | None:
    """Anything else is for the model, as it may well begin with a path."""
    found = re.fullmatch(r"[/!]([a-z]+)(?:@\w+)?", text.strip().lower())
    return found[1] if found and found[1] in ALL else None
