"""One change to a host's file: how it is shown, and how it is carried out."""

import contextlib
import json
import os
import re
import signal
import stat
import sys
from collections.abc import Callable
from dataclasses import dataclass

from zino_common import diffs
from zino_common.errors import ZinoError
from zino_host_tools import secrets

from ...errors import os_errors
from ...terminal.consent import Section
from . import foreground, transaction

Confirm = Callable[[list[Section], str], None]
"""Asks the user, and raises at a no."""

_PASSWORD_SECONDS = 300


@dataclass
class Report:
    state: str
    """changed, unchanged, stuck or unknown; or read."""
    why: str = ""
    output: str = ""
    interrupted: bool = False
    content: str | None = None


@dataclass
class Change:
    path: str
    """With links resolved."""
    old: bytes | None
    new: bytes | None
    check: str = ""
    reload: str = ""

    @property
    def kind(self) -> str:
        return "added" if self.old is None else "deleted" if self.new is None else "modified"

    def diff(self) -> str:
        texts = ((data or b"").decode(errors="surrogateescape") for data in (self.old, self.new))
        # As `diff -u` has it, a range of one line gives no length.
        return re.sub(
            r"(?m)^@@ .*", lambda head: head[0].replace(",1 ", " "), diffs.unified(*texts)
        )

    def sections(self, sudo: bool, named: str | None = None) -> list[Section]:
        who = "as root" if sudo or os.geteuid() == 0 else "as you"
        verb = {"added": "Create", "deleted": "Delete", "modified": "Change"}[self.kind]
        shown = [Section(f"{verb} this file {who}{', through sudo' * sudo}:", self.path)]
        if named not in (None, self.path):
            shown.append(Section("It is where this leads:", str(named)))
        shown.append(Section("Diff:", self.diff() or "(empty)", is_diff=True))
        steps = {"check": self.check, "reload": self.reload}
        return shown + [Section(f"Then {n}, {who}:", text) for n, text in steps.items() if text]

    def apply(self, sudo: bool, give_up: Callable[[], bool]) -> Report:
        order = vars(self) | {"old": transaction.pack(self.old), "new": transaction.pack(self.new)}
        report = _transact([], json.dumps(order).encode(), sudo, give_up)
        with contextlib.suppress(OSError):
            if report.state == "unknown" and transaction.read(self.path) == self.old:
                report.state = "unchanged"  # As after Ctrl-C at sudo's question.
        return report


def needs_sudo(path: str) -> bool:
    """Whether the caller can't replace it with a file of the same owner and group."""
    if os.geteuid() == 0:
        return False
    if not os.access(os.path.dirname(path), os.W_OK | os.X_OK):
        return True
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return False
    return status.st_uid != os.geteuid() or status.st_gid not in (os.getegid(), *os.getgroups())


def is_public(path: str) -> bool:
    try:
        return bool(os.stat(path).st_mode & stat.S_IROTH)
    except OSError as error:
        return isinstance(error, FileNotFoundError)


def current(path: str, confirm: Confirm, give_up: Callable[[], bool]) -> bytes | None:
    """What it holds. The user is asked first if that is secret, or if only root can tell."""
    with os_errors("failed", f"{path} can't be changed"), contextlib.suppress(PermissionError):
        data = transaction.read(path)
        # Whether an edit fits would tell the model something of the secret.
        if data and secrets.held_back(path, data.decode(errors="replace")):
            confirm([Section("Read this secret file, for the diff:", path)], "Read?")
        return data
    confirm([Section("Read this file through sudo, to show you the diff:", path)], "Read?")
    report = _transact([path], b"", True, give_up)
    if report.state != "read":
        raise ZinoError("failed", f"{path} can't be read: {report.why} {report.output}".strip())
    return transaction.unpack(report.content)


def _transact(words: list[str], order: bytes, sudo: bool, give_up: Callable[[], bool]) -> Report:
    words = ["sudo", "--"] * sudo + [sys.executable, "-IS", transaction.__file__, *words]
    step = transaction.STEP_SECONDS
    ended = foreground.run(
        words, _PASSWORD_SECONDS + 3 * step, give_up, stdin=order, grace=step + 9
    )
    said = ended.output.decode(errors="replace").strip()
    try:
        return Report(**json.loads(said.rpartition("\n")[2]))
    except (ValueError, TypeError):
        interrupted = ended.status == -signal.SIGINT
        if sudo and ended.status == 1 and "Traceback" not in said:
            return Report("unchanged", "sudo refused", said[-2000:])
        return Report("unknown", "it ended without a report", said[-2000:], interrupted)
