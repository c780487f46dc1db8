"""`diff` and `undo` for the host's files. They need no daemon, as the records are the user's."""

import sys
from dataclasses import replace

from zino_common import api
from zino_common.errors import ZinoError
from zino_sdk.client.protocol import typed

from ...terminal import consent
from ...terminal.keyboard import find_keyboard, terminal_taken
from ...terminal.output import sanitize
from . import change
from .store import SavedChange


def listed(turn: list[SavedChange]) -> "api.Changes":
    changes = [
        {"path": each.change.path, "change": each.change.kind, "diff": _text(each.change.diff())}
        for each in turn
    ]
    done: api.Changes = typed({"turn_id": turn[0].turn_id, "changes": changes, "truncated": False})
    return done


def undo(turn: list[SavedChange], force: bool) -> "api.Changes":
    """Newest first. What is reverted stays so if a later step is refused."""
    if not (keyboard := find_keyboard()):
        raise ZinoError("usage", "undoing a change to the host asks first, so it needs a terminal")

    def confirm(shown: list[consent.Section], question: str, no: str = "the user said no") -> None:
        if not consent.ask(shown, question, keyboard).choice:
            raise ZinoError("forbidden", no)

    with terminal_taken():
        for saved in reversed(turn):
            made = saved.change
            now = change.current(made.path, confirm, lambda: False)
            if now not in (made.old, made.new) and not force:
                raise ZinoError("conflict", f"{made.path} has changed since; --force reverts it")
            if now != made.old:
                back, sudo = replace(made, old=now, new=made.old), change.needs_sudo(made.path)
                confirm(back.sections(sudo), "Undo?", f"{made.path} is left as it is")
                report = back.apply(sudo, lambda: False)
                if report.output:
                    print(sanitize(report.output), file=sys.stderr)
                if report.state != "changed":
                    raise ZinoError("failed", f"{made.path} was not reverted: {report.why}")
            saved.drop()
    return listed(turn)


def _text(diff: str) -> str:
    return diff.encode(errors="surrogateescape").decode(errors="replace")
