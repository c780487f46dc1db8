"""The tools host_run and host_edit."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys

from zino_common.errors import ZinoError
from zino_common.prompt import masks, tokens
from zino_host_tools import secrets
from zino_sdk.client.calls import ClientCall, Outcome

from ...terminal import consent
from ...terminal.consent import Section
from ...terminal.keyboard import Keyboard, terminal_taken
from ...terminal.output import faint, sanitize
from . import change, foreground, store, transaction

DEFAULT_SECONDS, MAX_SECONDS = 300, 3600
MAX_MISSES = 8
"""Edits in one turn that don't fit their file. Each tells the model a little of what it holds."""
_SHOWN_LINES = 10
MAX_COMMAND_BYTES = 16_384
_CHECK_SECONDS = 20
_SHELLCHECK = ["shellcheck", "--norc", "--shell=bash", "--severity=error", "--format=gcc", "-"]


class HostWrite:
    """For one turn."""

    def __init__(self, keyboard: Keyboard, channel: str | None) -> None:
        self._keyboard = keyboard
        self._channel = channel
        self._misses = 0

    def run(self, call: ClientCall) -> Outcome:
        step = _Step(call, self._keyboard)
        try:
            with terminal_taken():
                return _run(step) if call.event.name == "host_run" else self._edit(step)
        except ZinoError as error:
            if not step.denied:
                with terminal_taken():
                    _show(f"[{call.event.name}] {error.message}")
            return Outcome(False, f"Not run: {error.message}")
        finally:
            if step.interrupted:  # A Ctrl-C that went to the job was meant for zino-cli too.
                os.kill(os.getpid(), signal.SIGINT)

    def _edit(self, step: "_Step") -> Outcome:
        named, check, reload = step.text("path"), step.text("check", ""), step.text("reload", "")
        if not os.path.isabs(named) or "\0" in named or len(named) > 4000:
            raise ZinoError("bad_request", "path must be absolute, such as /etc/hosts")
        path = os.path.realpath(named)
        step.check_policy(
            json.dumps(step.arguments, ensure_ascii=False), [path, os.path.normpath(named)]
        )
        for name, command in (("the check", check), ("the reload", reload)):
            if command:
                _validate(command, name)
        if self._misses >= MAX_MISSES:
            raise ZinoError("forbidden", f"{MAX_MISSES} edits in this turn didn't fit their file")
        old = change.current(path, step.confirm, step.give_up)
        try:
            made = change.Change(path, old, _edited(old, step), check, reload)
        except ZinoError:
            self._misses += 1
            raise
        sudo = change.needs_sudo(path)
        text = (old or b"").decode(errors="replace")
        public = change.is_public(path) and not secrets.held_back(path, text)
        step.approve(made.sections(sudo, named), "Apply?", path)
        record = store.save(made, self._channel, step.call.event.turn_id)
        try:
            report = made.apply(sudo, step.give_up)
        except ZinoError:
            record.drop()
            raise
        step.interrupted = report.interrupted
        if report.state == "unchanged":
            record.drop()
        undo = " ".join(filter(None, ("zino-cli undo", self._channel)))
        told = {
            "changed": f"Changed {path}. `{undo}` reverts it.",
            "unchanged": f"Not changed: {report.why}.",
        }.get(report.state, f"Look at {path}: {report.why}. `{undo}` has the old content.")
        _show(f"{report.output}\n{told}")
        # A check that fails quotes the file.
        private = "The file is private, so only the user sees output."
        output = secrets.masked(report.output) if public else private
        return Outcome(report.state == "changed", f"{told}\n{output}".strip())


class _Step:
    """One call, from the policy past the user into the audit trail."""

    def __init__(self, call: ClientCall, keyboard: Keyboard) -> None:
        self.call = call
        self.arguments = call.event.arguments
        self.give_up = call.cancelled.is_set
        self.denied = self.interrupted = False
        self._keyboard = keyboard
        self._need: dict[str, object] = {}

    def text(self, name: str, default: str | None = None) -> str:
        value = self.arguments.get(name)
        value = default if value is None else value
        if not isinstance(value, str):
            raise ZinoError("bad_request", f"{name} must be given, as text")
        if any("\ud800" <= letter <= "\udfff" for letter in value):
            raise ZinoError("bad_request", f"{name} is not valid Unicode")
        return value

    def check_policy(self, detail: str, paths: list[str]) -> None:
        """Raises if the policy denies it. Its leave only lets the user be asked."""
        self._need = {"detail": detail, "paths": paths, "confirm": "it acts on the host"}
        self._tell("pending")

    def confirm(self, sections: list[Section], question: str) -> None:
        """For a question before the one that decides. A no is final."""
        answer = consent.ask(sections, question, self._keyboard, self.give_up)
        if not answer.choice:
            self._tell("no", answer.reason)
            # That has raised, unless the daemon would allow what the user has not.
            raise ZinoError("forbidden", "the user said no")

    def approve(self, sections: list[Section], question: str, description: str) -> None:
        self.confirm(sections, question)
        self._tell("yes")
        self.call.started(" ".join(description.split())[:200])

    def _tell(self, answer: str, reason: str = "") -> None:
        try:
            self.call.permit("call", answer=answer, reason=reason, **self._need)
        except ZinoError:
            self.denied = True  # The turn's events say so.
            raise


def _run(step: _Step) -> Outcome:
    command, seconds = step.text("command"), step.arguments.get("seconds") or DEFAULT_SECONDS
    if not command.strip():
        raise ZinoError("bad_request", "command is empty")
    if not (isinstance(seconds, int | float) and 0 < seconds <= MAX_SECONDS):
        raise ZinoError("bad_request", f"seconds must be a number up to {MAX_SECONDS}")
    step.check_policy(command, [])
    _validate(command, "the command")
    step.approve([Section("Run on this host, outside the sandbox:", command)], "Run?", command)
    ended = foreground.run(["/bin/bash", "-c", command], seconds, step.give_up)
    step.interrupted = ended.status in (-signal.SIGINT, 128 + signal.SIGINT)
    text = secrets.masked(ended.output.decode(errors="replace").rstrip("\n"))
    text = tokens.shorten(text, max(step.call.event.output_bytes - 200, 200))
    if ended.stopped:
        text += f"\n[{'still running' if ended.status is None else 'stopped'}: {ended.stopped}]"
    elif ended.status:
        text += f"\n[exit status {ended.status}]"
    _show(text)
    ok = ended.status == 0 and not ended.stopped
    return Outcome(ok, text.strip("\n") or "[no output]", ended.status)


def _validate(command: str, what: str) -> None:
    """Finds what is wrong with a command before anyone is asked about it."""
    masks.require_none_added("", command)
    data = command.encode()
    if b"\0" in data:
        raise ZinoError("bad_request", f"{what} holds a NUL")
    if len(data) > MAX_COMMAND_BYTES:
        raise ZinoError("too_large", f"{what} may hold at most {MAX_COMMAND_BYTES:,} bytes")
    for words in [["/bin/bash", "-n"]] + [_SHELLCHECK] * bool(shutil.which("shellcheck")):
        try:
            done = subprocess.run(words, input=data, capture_output=True, timeout=_CHECK_SECONDS)
        except subprocess.TimeoutExpired:
            raise ZinoError("too_large", f"{what} took too long to check; shorten it") from None
        if done.returncode:
            said = (done.stdout + done.stderr).decode(errors="replace").strip()[:2000]
            raise ZinoError("bad_request", f"{what} has errors:\n" + re.sub("(?m)^-:", "", said))


def _edited(data: bytes | None, step: _Step) -> bytes:
    """In bytes, so that all else in the file stays as it is, whatever its encoding."""
    for name in ("content", "old", "new"):
        masks.require_none_added((data or b"").decode(errors="replace"), step.text(name, ""))
    if step.arguments.get("content") is not None:
        if step.arguments.get("old") or step.arguments.get("new"):
            raise ZinoError("bad_request", "give either content, or old and new")
        result = step.text("content").encode()
    else:
        old, new = step.text("old").encode(), step.text("new").encode()
        if data is None:
            raise ZinoError("not_found", "there is no such file; give content to create it")
        if data.count(b"\r\n") == data.count(b"\n") > 0:
            old, new = (part.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n") for part in (old, new))
        if not old or old not in data:
            raise ZinoError("not_found", "old is not in the file; read it, and copy the text")
        if data.count(old) > 1:
            raise ZinoError("conflict", "old is in the file more than once; add lines around it")
        result = data.replace(old, new)
    if result == data:
        raise ZinoError("bad_request", "that would change nothing")
    if len(result) > transaction.MAX_FILE_BYTES:
        raise ZinoError("too_large", "a file may hold at most 1 MiB")
    return result


def _show(text: str) -> None:
    lines = sanitize(text).strip("\n").splitlines()
    with contextlib.suppress(OSError):  # The terminal may be gone.
        for line in ["…"] * (len(lines) > _SHOWN_LINES) + lines[-_SHOWN_LINES:]:
            print(faint(f"  {line[:500]}", sys.stderr), file=sys.stderr, flush=True)
