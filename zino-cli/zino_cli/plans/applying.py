"""One plan from the policy, past the user, to what became of it."""

import contextlib
import os
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Protocol

from zino_common.errors import ZinoError
from zino_host_tools import secrets
from zino_plans.paths import Facts
from zino_plans.plan import Plan
from zino_plans.record import Record
from zino_preview import outcome, preview
from zino_preview.file_preview import Wanted
from zino_preview.section import Section

from ..terminal import consent
from ..terminal.keyboard import Keyboard
from ..terminal.output import sanitize
from . import own_folder, records, runner, sudo_folder


class Referee(Protocol):
    """The daemon, which may forbid the question, and records the answer. It can't give it."""

    def __call__(self, answer: str, paths: list[str], reason: str = "") -> None:
        """`pending`, `yes` or `no`. Raises unless the policy and that answer allow the plan."""


@dataclass
class Applied:
    ok: bool
    summary: str
    output: str = ""
    """What the model may see of its commands' output."""
    status: int | None = None
    stopped: str = ""
    """Why its last command was stopped, if it was."""
    record: Record | None = None


class Application:
    """The caller has taken the terminal."""

    def __init__(
        self,
        referee: Referee,
        keyboard: Keyboard,
        cancelled: Callable[[], bool] | None = None,
        *,
        may_look: bool = False,
    ) -> None:
        """With `may_look`, the user has let this turn look through sudo already."""
        self.interrupted = False
        """Whether a Ctrl-C went to the plan, which was meant for zino-cli too."""
        self._referee = referee
        self._keyboard = keyboard
        self._cancelled = cancelled
        self._may_look = may_look
        self._paths: list[str] = []
        self._released: set[str] = set()

    def ask(
        self, plan: Plan, tool: str = "host_plan", origin: list[Section] | None = None
    ) -> preview.Preview:
        """Raises unless the user says yes."""
        shown = preview.of_plan(plan, self, tool, own_folder())
        self._confirm((origin or []) + shown.sections, "Run?" if tool == "host_run" else "Apply?")
        self._referee("yes", self._paths)
        return shown

    def check_paths(self, paths: list[str]) -> None:
        self._paths = paths
        self._referee("pending", paths)

    def check_files(self, found: list[Facts]) -> None:
        """Only the user sees the diffs, so they may hold anything."""

    def may_read_secrets(self, paths: list[str]) -> None:
        """Whether an edit fits would tell the model something of the secret."""
        if not self._released.issuperset(paths):
            shown = Section("Read these secret files, for the diff:", "\n".join(paths))
            self._confirm([shown], "Read?")

    def inspect_as_root(self, wanted: list[Wanted], secret: list[str]) -> list[object]:
        paths = list(dict.fromkeys(str(each["path"]) for each in wanted))
        read = [str(each["path"]) for each in wanted if each["read"]]
        if secret or not self._may_look or any(map(secrets.held_back, read)):
            shown = [Section("Read these through sudo, to show you the plan:", "\n".join(paths))]
            shown += [Section("And these secret files:", "\n".join(secret))] * bool(secret)
            self._confirm(shown, "Read?")
            self._released = {*paths, *secret}
        report = self._run({"do": "inspect", "wanted": wanted}, sudo=True)
        if report.error:
            raise report.error
        facts: list[dict[str, str]] = report.fields["facts"]
        self._released |= {each["path"] for each in facts if self._released}
        return list(facts)

    def _confirm(self, sections: list[Section], question: str) -> None:
        answer = consent.ask(sections, question, self._keyboard, self._cancelled)
        if not answer.choice:
            self._referee("no", self._paths, answer.reason)
            # That has raised, unless the daemon would allow what the user has not.
            raise ZinoError("forbidden", "the user said no")

    def apply(self, shown: preview.Preview, *, headings: bool = True) -> Applied:
        """Raises only if nothing was done."""
        record = shown.record
        folder = os.path.join(sudo_folder() if shown.sudo else own_folder(), record.name)
        order: dict[str, object] = {"do": "apply", "folder": folder, "plan": asdict(record)}
        report = self._run(order, sudo=shown.sudo, headings=headings)
        if report.begun and not report.ended:
            report.records = self._recover(folder, shown.sudo)
            if not report.records:
                advice = "`zino-cli plans` shows whether it is half done"
                say(unknown := f"Outcome unknown, as it was killed. {advice}.")
                return Applied(False, unknown)
        elif report.error:
            raise report.error
        record = report.records[0]
        records.note_told([record])
        ok, summary = record.state in ("applied", "unconfirmed"), outcome.of_plan(record)
        done = Applied(ok, secrets.masked(summary), secrets.masked("".join(report.output)))
        if shown.private:  # A check that fails quotes the file.
            reason = record.why.partition("\n")[0]
            done.summary = summary.replace(record.why, reason) if record.why else summary
            done.output = "A file of the plan is private, so only the user sees output."
        if last := report.fields.get("command"):
            done.status, done.stopped = last["status"], last["stopped"]
        done.record = record
        if headings:  # A command alone is told of by its output and status.
            say(summary if record.revertible else done.summary)
        return done

    def _recover(self, folder: str, sudo: bool) -> list[Record]:
        """The program was killed, and zino-cli was not."""
        found = records.read(folder)
        if not found or not found.record.revertible:
            return []
        if not found.is_half_done:
            return [found.record]
        order = {"do": "undo", "folders": [folder], "adopted": {}, "force": True}
        return self._run(order, sudo=sudo).records

    def _run(self, order: dict[str, object], *, sudo: bool, headings: bool = True) -> runner.Report:
        give_up = self._cancelled or (lambda: False)
        report = runner.run(order, sudo=sudo, give_up=give_up, headings=headings)
        self.interrupted |= report.interrupted
        return report


def say(text: str) -> None:
    with contextlib.suppress(OSError):  # The terminal may be gone.
        for line in sanitize(text).splitlines():
            print(f"  {line[:500]}", file=sys.stderr, flush=True)
