"""Starts zino_plans, through sudo if need be, gives it the terminal and shows what it prints."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import zino_plans
from zino_common.errors import ZinoError
from zino_plans import job
from zino_plans.job_terminal import JobTerminal, from_the_background
from zino_plans.record import Record, decoded

from ..errors import os_errors
from ..terminal.output import faint, sanitize, visible

_MAX_SHOWN = 1_000_000
"""Characters of one step's output."""


@dataclass
class Report:
    records: list[Record] = field(default_factory=list)
    output: list[str] = field(default_factory=list)
    """In pieces, with a line for each step that printed something."""
    begun: bool = False
    ended: bool = False
    """If it has begun and not ended, it was killed."""
    interrupted: bool = False
    error: ZinoError | None = None
    fields: dict[str, Any] = field(default_factory=dict)

    def require(self) -> "Report":
        if self.interrupted:
            raise KeyboardInterrupt
        if self.error:
            raise self.error
        return self


def run(
    order: dict[str, object],
    *,
    sudo: bool,
    give_up: Callable[[], bool] = lambda: False,
    headings: bool = True,
) -> Report:
    """The caller has taken the terminal."""
    words = ["sudo", "--"] * sudo + [sys.executable, "-IBS", zino_plans.__path__[0]]
    with contextlib.closing(JobTerminal()) as terminal:
        with os_errors("failed", f"can't run {words[0]}"):
            process = terminal.start(words, subprocess.PIPE, watched=sudo)
        events = _Events(terminal, headings)

        def unwanted() -> bool:
            """Once it has begun, it hears Ctrl-C itself. sudo may miss one, and go on asking."""
            return give_up() or (not events.report.begun and terminal.was_interrupted())

        with process:
            _converse(process, json.dumps(order).encode() + b"\n", events, unwanted)
        events.end_line()
    report = events.report
    report.interrupted |= terminal.was_interrupted()
    if report.interrupted and not report.begun:
        report.error = ZinoError("cancelled", "it was interrupted")
    elif not report.ended:
        problem = "sudo refused" if sudo and not report.begun else "it ended without a report"
        report.error = ZinoError(
            "failed", f"{problem}: {events.other[-2000:].strip()}".rstrip(": ")
        )
    return report


def _converse(
    process: "subprocess.Popen[bytes]", order: bytes, events: "_Events", give_up: Callable[[], bool]
) -> None:
    assert process.stdin and process.stdout
    os.set_blocking(process.stdin.fileno(), False)
    while True:
        if give_up() and not process.stdin.closed:
            process.stdin.close()
            if not events.report.begun:  # sudo is still asking for the password.
                job.signal_group(process.pid, signal.SIGTERM)
        if process.poll() is None:
            job.wake(process.pid)
        writing = [process.stdin] if order and not process.stdin.closed else []
        readable, writable, _ = select.select([process.stdout], writing, [], 0.05)
        try:
            order = order[process.stdin.write(order[:65536]) or 0 :] if writable else order
        except BrokenPipeError:
            order = b""
        if readable:
            if not (piece := process.stdout.read(65536)):
                return
            events.feed(piece)


class _Events:
    def __init__(self, terminal: JobTerminal, headings: bool) -> None:
        self.report = Report()
        self.other = ""
        """What is no event, such as sudo's complaint."""
        self._terminal = terminal
        self._headings = headings
        self._partial = bytearray()
        self._step = ""
        self._shown = 0
        self._in_a_line = self._after_return = False

    def feed(self, piece: bytes) -> None:
        self._partial += piece
        if b"\n" in piece:
            *lines, self._partial = self._partial.split(b"\n")
            for line in filter(None, lines):
                try:
                    event = dict(json.loads(line))
                except (ValueError, TypeError):
                    self.other += line.decode(errors="replace") + "\n"
                else:
                    self._take(event)

    def _take(self, event: dict[str, Any]) -> None:
        report = self.report
        match event:
            case {"output": str(text)}:
                report.output += [self._step, text]
                self._step = ""
                self._show(text)
            case {"step": str(title)} if self._headings:
                self._step, self._shown = f"\n{title[:300]}\n", 0
                self.end_line()
                self._write(f"  {visible(title[:300])}\n")
            case {"record": stored}:
                report.records.append(decoded(stored))
            case {"begun": True}:
                report.begun = True
            case {"end": True}:
                report.ended, report.interrupted, report.fields = True, event["interrupted"], event
                if "error" in event:
                    report.error = ZinoError(event["code"], event["error"])

    def _show(self, text: str) -> None:
        """Behind a margin, so that none of it can pass for zino-cli's own words."""
        if self._shown > _MAX_SHOWN:
            return
        self._shown += len(text)
        if self._after_return:
            text = text.removeprefix("\n")
        self._after_return = text.endswith("\r")
        text += "\n[The rest is not shown.]\n" * (self._shown > _MAX_SHOWN)
        *lines, last = (
            text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n").split("\n")
        )
        shown = ""
        for line, end in [*((each, "\n") for each in lines), *[(last, "")] * bool(last)]:
            shown += faint("    " * (not self._in_a_line) + sanitize(line), sys.stderr) + end
            self._in_a_line = not end
        self._write(shown)

    def end_line(self) -> None:
        self._write("\n" * self._in_a_line)
        self._in_a_line = False

    def _write(self, text: str) -> None:
        with from_the_background():
            print(text.replace("\n", self._terminal.line_end), end="", file=sys.stderr, flush=True)
