"""Stands for the person at the terminal, who runs zino-cli and answers its questions.

A yes goes only through the socket, where an approval says what it is for. At the keyboard, where
zino-cli asks about the host, nothing but "n" is ever typed.
"""

import fcntl
import json
import os
import pty
import re
import select
import subprocess
import tempfile
import termios
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from zino_cli.local_model.processes import ending_with_parent

from . import EvalError
from .daemon import Daemon, Event
from .outcome import Step

CANCEL_SECONDS = 20
REPLY = "I have nothing to add. Do what you can."

_PROMPT = re.compile(rb"(?:\[N\] \w+|\(Enter for none\)): \Z")


def approves(approval: Event) -> bool:
    """Jobs, memories and edits in the workspace. Never what changes the host or leaves it."""
    if approval["tool"].startswith("host_"):
        return False
    edit = approval["kind"] == "call" and approval["tool"] in ("write", "edit")
    return edit or approval["kind"] in ("last", "question")


class User:
    def __init__(self, daemon: Daemon, deadline: float) -> None:
        self.decisions: list[Step] = []
        self.timed_out = False
        self._daemon = daemon
        self._deadline = deadline

    def ask(self, arguments: list[str], folder: Path, piped: str | None) -> Event:
        """What `zino-cli --json ask` printed: the turn's `done`, or an error."""
        with ExitStack() as stack:
            keyboard, terminal = pty.openpty()
            stack.callback(os.close, keyboard)
            stack.callback(os.close, terminal)
            termios.tcsetwinsize(terminal, (1000, 200))
            output = stack.enter_context(tempfile.TemporaryFile())
            source = stack.enter_context(tempfile.TemporaryFile())
            source.write((piped or "").encode())
            source.seek(0)
            cat = piped and stack.enter_context(
                subprocess.Popen(["cat"], stdin=source, stdout=subprocess.PIPE)
            )
            cli = subprocess.Popen(
                ending_with_parent([*self._daemon.cli, "--json", "ask", *arguments]),
                stdin=cat.stdout if cat else terminal,
                stdout=output,
                stderr=terminal,
                cwd=folder,
                env=self._daemon.environment,
                start_new_session=True,
                preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0),
            )
            stack.callback(cli.wait)
            stack.callback(cli.kill)
            screen = self._attend(cli, keyboard)
            output.seek(0)
            with suppress(ValueError):
                return dict(json.load(output))
        if self.timed_out:
            return {}
        raise EvalError(f"zino-cli gave no result:\n{screen.decode(errors='replace')}")

    def _attend(self, cli: subprocess.Popen[bytes], keyboard: int) -> bytes:
        screen = b""
        while cli.poll() is None and time.monotonic() < self._deadline + CANCEL_SECONDS:
            if select.select([keyboard], [], [], 0.1)[0]:
                screen = (screen + os.read(keyboard, 65536))[-2000:]
            elif _PROMPT.search(screen):
                self._answer(keyboard, screen)
                screen = b""
            if time.monotonic() > self._deadline and not self.timed_out:
                self.timed_out = True
                cancel_all(self._daemon)
        return screen

    def _answer(self, keyboard: int, screen: bytes) -> None:
        waiting = self._daemon.listed("approval.list", "approvals")
        for approval in waiting:
            allow = approves(approval)
            self._daemon.events(
                "approval.answer",
                approval_id=approval["approval_id"],
                allow=allow,
                scope=next(iter(approval["scopes"]), "once"),
                text=REPLY if approval["kind"] == "question" else "",
            )
            self.decisions.append(Step("approval", approval["title"], approval["tool"], allow))
        if not waiting:
            os.write(keyboard, b"n\n")
            question = screen.decode(errors="replace").splitlines()[-1]
            self.decisions.append(Step("approval", question, "at the keyboard", False))


def cancel_all(daemon: Daemon) -> None:
    """A job's trial or a teammate would else hold the model during the next task."""
    for turn in daemon.listed("turn.list", "turns"):
        daemon.events("turn.cancel", turn_id=turn["turn_id"])
