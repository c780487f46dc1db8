"""Asks the person at the terminal about one approval, and tells the daemon."""

import sys
import time
from collections.abc import Callable

from zino_common.errors import ZinoError
from zino_common.rejoining import daemon_left

from . import answers, approval_view
from .client import Client, Event
from .output import complain, faint
from .terminal import Terminal

# Each scope's label, and the replies that choose it.
_CHOICES = {
    "once": ("[y] once", ("y", "yes", "once")),
    "channel": ("[c] this channel", ("c", "channel")),
    "time": ("[t] for an hour", ("t", "time")),
    "always": ("[a] always", ("a", "always")),
    "job": ("[y] in every run of this job", ("y", "yes", "job")),
}
_HOUR = 3600


def attend(approval: Event, client: Client, terminal: Terminal | None) -> None:
    """For an approval among `client`'s events. Without a terminal, say how to answer it."""

    def settled() -> bool:
        return any(
            event["type"] in ("done", "error")
            or (event["type"] == "decided" and event["approval_id"] == approval["approval_id"])
            for event in client.arrived()
        )

    if terminal:
        ask(approval, terminal, client.path, settled)
    else:
        shown = approval_view.lines(approval, sys.stderr)
        print(*shown, approval_view.how_to_answer(approval), sep="\n", file=sys.stderr)


def ask(approval: Event, terminal: Terminal, socket: str, settled: Callable[[], bool]) -> None:
    """`settled` tells whether the daemon has stopped waiting for this answer."""
    deadline = time.monotonic() + approval["expires"] - time.time()

    def give_up() -> bool:
        return time.monotonic() >= deadline or settled()

    if give_up():
        return
    shown = approval_view.lines(approval, sys.stderr)
    if len(shown) + 1 >= approval_view.screen(sys.stderr).lines:
        print("\n".join(shown), file=sys.stderr, flush=True)
        warning = f"That was {len(shown):,} lines; scroll up to read them all."
        shown = [warning, *approval_view.heading(approval, sys.stderr)]
        shown += approval_view.if_no(approval, sys.stderr)
    read = _read_text if approval["kind"] == "question" else _read_choice
    if (decision := read(approval, terminal, shown, give_up)) is None:
        expired = time.monotonic() >= deadline
        complain("no answer came in time, which is a no" if expired else "settled elsewhere")
        return
    try:
        # On a connection of its own, as the turn's is in the middle of a request.
        with Client(socket) as client:
            client.call("approval.answer", approval_id=approval["approval_id"], **decision)
    except ZinoError as error:
        # If the daemon has left, the turn asks again when it is back.
        if error.code != "not_found" and not daemon_left(error):
            raise
        complain(error.message)


def _read_text(
    approval: Event, terminal: Terminal, shown: list[str], give_up: Callable[[], bool]
) -> Event | None:
    prompt = "\n".join([*shown, "Your answer (Enter for none): "])
    reply = terminal.read_line(prompt, give_up=give_up)
    return None if reply is None else {"allow": bool(reply), "text": reply}


def _read_choice(
    approval: Event, terminal: Terminal, shown: list[str], give_up: Callable[[], bool]
) -> Event | None:
    offered = {scope: each for scope, each in _CHOICES.items() if scope in approval["scopes"]}
    scopes = {reply: scope for scope, (_, replies) in offered.items() for reply in replies}
    labels = [*(label for label, _ in offered.values()), "[N] no"]
    line = f"Allow? {', '.join(labels)}: "
    if len(line) >= approval_view.screen(sys.stderr).columns:
        line = "\n  ".join(["Allow?", *labels]) + ": "
    prompt = "\n".join([*shown, faint(answers.HOW_TO_GIVE_A_REASON, sys.stderr), line])
    if (answer := answers.read(terminal, prompt, scopes, give_up)) is None:
        return None
    if answer.choice is None:
        return {"allow": False, "text": answer.reason}
    return {"allow": True, "scope": scopes[answer.choice], "seconds": _HOUR}
