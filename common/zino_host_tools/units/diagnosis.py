"""Finds a unit's faults one after another, and the steps that bring it back."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from zino_common.errors import ZinoError

from . import config_test, starting
from .case import Case
from .causes import (
    access,
    apt,
    backends,
    certificates,
    firewall,
    formats,
    fstab,
    leftovers,
    names,
    paths,
    ports,
    room,
    rotation,
    sites,
    syntax,
    timers,
    unit_file,
)
from .config_test import Verdict
from .findings import Finding, Line

_CAUSES: tuple[Callable[[Case], Iterator[Finding]], ...] = (
    unit_file.find,
    timers.find,
    room.find,
    formats.find,
    access.of_logins,
    paths.find,
    certificates.find,
    names.find,
    leftovers.find,
    ports.find,
    backends.find,
    syntax.unterminated,
    sites.find,
    apt.find,
    fstab.find,
    rotation.find,
    firewall.find,
)
_IN_TEXT = (unit_file.misspelt, timers.find, formats.find, syntax.unterminated)
"""zino-exc sees neither owners nor processes, so it can go only by what files say."""
_ROUNDS = 10
_MOST_GUESSES = 10


@dataclass
class Diagnosis:
    case: Case
    first: Verdict | None = None
    """Of its config test, as things are."""
    last: Verdict | None = None
    """With the steps taken."""
    faulty: Line | None = None
    """A line that is known to be wrong, though not how."""
    starting: list[Finding] = field(default_factory=list)

    @property
    def is_ailing(self) -> bool:
        fails = self.case.unit.has_failed or (self.first and not self.first.passed)
        return bool(fails or self.case.findings or self.starting)

    @property
    def has_commands(self) -> bool:
        """These can't be tried on a copy."""
        return any(step["do"] in ("run", "install") for step in self.case.steps)

    @property
    def is_settled(self) -> bool:
        """Whether the steps are all that it takes, as far as can be told."""
        fails = self.last and not self.last.exits_well and not self.has_commands
        return not (fails or self.faulty)


def diagnose(case: Case) -> Diagnosis:
    found = Diagnosis(case)
    if "host_read" in case.scope.withheld:
        return found
    found.first = found.last = config_test.run(case, [])
    for _ in range(_ROUNDS):
        case.complaints = found.last.complaints if found.last else []
        before = len(case.steps)
        _look(case)
        if len(case.steps) > before:
            found.last = found.last and config_test.run(case, case.steps)
        elif not _mend_syntax(found):
            break
    _withdraw_what_breaks(found)
    if found.last and not found.last.passed and not found.has_commands:
        said = found.last.complaints
        named = syntax.lines_named(case, " ".join(said))
        found.faulty = config_test.place(case, said) or (named[0] if len(named) == 1 else None)
    open_lines = (each.line for each in case.findings if not each.steps and each.line)
    found.faulty = found.faulty or (None if case.steps else next(open_lines, None))
    if not (found.faulty or case.findings or found.last) and case.unit.is_down:
        found.faulty = config_test.place(case, case.messages)
    found.starting = starting.steps_for(case, is_mended=bool(case.steps or found.faulty))
    return found


def _withdraw_what_breaks(found: Diagnosis) -> None:
    """Edits are wrong if they make a test fail that passes without them."""
    breaks = found.first and found.first.passed and found.last and not found.last.exits_well
    if breaks and all(step["do"] == "edit" for step in found.case.steps):
        found.case.findings, found.last = [], found.first


def _look(case: Case) -> None:
    for find in _IN_TEXT if case.scope.confined else _CAUSES:
        case.scope.check()
        # A file may vanish or be closed, and a program be missing. The other causes still count.
        with contextlib.suppress(OSError, ZinoError):
            for finding in find(case):
                case.accept(finding)


def _mend_syntax(found: Diagnosis) -> bool:
    case, verdict = found.case, found.last
    if verdict is None:
        return case.unit.is_down and _mend_untested(case)
    if verdict.passed:
        # Postfix's test, for one, passes a value that its daemon then refuses.
        return case.unit.has_failed and not case.findings and _mend_untested(case)
    line, best = config_test.place(case, verdict.complaints), None
    guesses = (g for g in syntax.guesses(case, line, " ".join(verdict.complaints[:3])) if g.steps)
    for guess in itertools.islice(guesses, _MOST_GUESSES):
        after = config_test.run(case, case.steps + guess.steps)
        if after and (after.passed or _gets_further(case, verdict, after, guess)):
            best = guess, after
            break
    if best is None or not case.accept(best[0]):
        return False
    found.last = best[1]
    return True


def _gets_further(case: Case, before: Verdict, after: Verdict, guess: Finding) -> bool:
    """Whether the first complaint has gone, and the guess has brought none of its own."""
    old, new = (config_test.place(case, each.complaints) for each in (before, after))
    if old and new:
        added = sum(
            s.get("new", "").count("\n") - s.get("old", "").count("\n") for s in guess.steps
        )
        touched = {step.get("path") for step in guess.steps}
        if new.path == old.path:
            is_other = new.number > old.number + added or new.number < old.number - 4
            return is_other or (
                bool(added) and after.complaints[0] != before.complaints[0] and new.text != old.text
            )
        return new.path not in touched or old.path not in touched
    if new and any(new.code in step.get("old", "") for step in guess.steps):
        return False
    said = " ".join(after.complaints)
    words = (
        set(re.findall(r"\w+", s.get("new", ""))) - set(re.findall(r"\w+", s.get("old", "")))
        for s in guess.steps
    )
    return before.complaints[0] not in said and not any(
        word in said for each in words for word in each
    )


def _mend_untested(case: Case) -> bool:
    """Only the likeliest guess, for the line that its log names, if that is still as it was."""
    # Of another program, only a few words are known, so its settings may well be unlike them.
    is_unexplained = case.unit.has_failed and not case.findings
    unknown = syntax.unknown_directives(case) if case.daemon.programs or is_unexplained else ()
    if any(map(case.accept, unknown)):
        return True
    line = config_test.place(case, case.messages)
    if any(step.get("path") == (line and line.path) for step in case.steps) or not case.messages:
        return False
    said = " ".join(each for each in case.messages if not each.startswith(("Main ", "Control ")))
    is_about_syntax = re.search(r"(?i)syntax|pars|invalid|bad |unknown|unrecog|must be|line", said)
    if not is_about_syntax or (case.steps and not line):
        return False
    guess = next((each for each in syntax.guesses(case, line, said) if each.steps), None)
    return bool(guess and case.accept(guess))
