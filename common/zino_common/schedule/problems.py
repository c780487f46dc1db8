"""What an alert remembers, so that it tells of a problem once, and again when it is over."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..errors import clipped

MAX_PROBLEMS = 100
"""Of one script or look. The lines after that are only counted."""
LONGEST_LINE = 500
REMEMBERED_SECONDS = 24 * 3600
"""A problem that comes back sooner than this is flapping."""
CALM_SECONDS = 30 * 60
"""How long it must then stay away to be over. That doubles each time that it comes back."""

_MOST_DOUBLINGS = 4
_DETAIL = re.compile(r" \[[^\[\]]*\]$")
_FIGURE = re.compile(
    r"""(?P<name> (?<![\d.])\d+(?:\.\d+){2,}(?::\d+)?             # an address or a version
                | \b(?:port|disk|drive|node|host|slot|bay|vm)\ \d+(?![\d.,]*\ ?%)
                | (?<![\w.-])[^\W\d][\w.-]*:\d+\b(?![.,]\d|\ ?%) )  # host:port
      | \b(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),?\ )?(?:\d\d?\ )?
        (?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\ +\d+
      | (?<![\w/@\#.-])[-+]?\d(?>[-:.,/T]?\d)*+(?![\w-]*\.[^\W\d])
        (?:\ ?(?:[KMGTP]i?B?|[kM]?B|bytes?|(?:sec|second|min|minute|hour|day|week|month)s?
               |m?s|[mhdZ]|[AP]M)(?![^\W\d]))?
    """,
    re.VERBOSE,
)


@dataclass
class Finding:
    """What a script, a look or a model has said."""

    source: str
    text: str
    ok: bool = True
    whole: bool = False
    """Whether it is one problem, whatever its lines. A failure always is."""
    partial: bool = False
    """Whether it has seen less than it usually does."""
    unseen: Sequence[str] = ()
    """What it says that it couldn't check, such as a folder."""

    def overlooks(self, problem: "Problem") -> bool:
        """What a check has not got to see is not over."""
        is_blind = self.partial or not self.ok or len(_lines(self)) > MAX_PROBLEMS
        is_unseen = any(each in problem.line for each in self.unseen)
        return problem.source == self.source and (is_blind or is_unseen)


@dataclass
class Problem:
    """It is stored: add, never reshape."""

    source: str
    key: str
    line: str
    """As it was last seen."""
    gone: float | None = None
    """Since when it has been missing."""
    over: bool = False
    """Whether its end has been told."""
    returns: int = 0
    ending: str | None = None
    """How its end is told, if there are better words than the usual."""


@dataclass
class Change:
    """It is stored: add, never reshape."""

    known: list[Problem]
    """From now on."""
    new: list[Problem] = field(default_factory=list)
    standing: list[Problem] = field(default_factory=list)
    over: list[Problem] = field(default_factory=list)

    def reopen(self, problem: Problem) -> None:
        self.over.remove(problem)
        problem.gone, problem.over = None, False
        self.standing.append(problem)


def without_figures(text: str) -> str:
    """A number that is part of a name, as in sda1, stays."""
    masked = _FIGURE.sub(lambda found: found["name"] or "\0", " ".join(text.split()))
    return re.sub(r"\0(?:,? ?\0)*", "#", masked)


def headline(line: str) -> str:
    return _DETAIL.sub("", line.partition("\n")[0])


def with_detail(line: str, detail: str) -> str:
    plain = " ".join(detail.split()).replace("[", "(").replace("]", ")")
    return f"{line} [{clipped(plain, LONGEST_LINE)}]"


def compare(
    known: list[Problem], findings: list[Finding], now: float, *, damped: bool = True
) -> Change:
    found = [problem for finding in findings for problem in _problems_in(finding)]
    missing = [p for p in known if not (p.over and now - (p.gone or 0) > REMEMBERED_SECONDS)]
    missing.sort(key=lambda each: each.over)
    formers = dict[int, Problem]()
    # Of lines that differ only in their figures, those that are as they were pair off first.
    for by in ("line", "key"):
        for index, each in enumerate(found):
            mine = (each.source, getattr(each, by))
            same = (p for p in missing if (p.source, getattr(p, by)) == mine)
            if index not in formers and (former := next(same, None)):
                formers[index] = former
                missing.remove(former)
    change = Change(found[:])
    for index, each in enumerate(found):
        if former := formers.get(index):
            each.returns = former.returns + former.over
        (change.standing if former and not former.over else change.new).append(each)
    for each in map(replace, missing):
        if not each.over and not any(finding.overlooks(each) for finding in findings):
            each.gone = min(each.gone or now, now)
            if not damped or now - each.gone >= _calm_seconds(each):
                each.gone, each.over = now, True
                change.over.append(each)
        change.known.append(each)
    del change.known[len(found) + MAX_PROBLEMS * len(findings) :]
    return change


def _calm_seconds(problem: Problem) -> int:
    return problem.returns and CALM_SECONDS << min(problem.returns - 1, _MOST_DOUBLINGS)


def _lines(finding: Finding) -> list[str]:
    return [] if finding.whole else list(filter(None, map(str.strip, finding.text.splitlines())))


def _problems_in(finding: Finding) -> list[Problem]:
    if finding.whole or not finding.ok:
        text = clipped(finding.text, 4 * LONGEST_LINE)
        return [Problem(finding.source, "", text)] if text else []
    lines = list(dict.fromkeys(clipped(line, LONGEST_LINE) for line in _lines(finding)))
    if len(lines) > MAX_PROBLEMS:
        lines[MAX_PROBLEMS:] = [f"Further problems: {len(lines) - MAX_PROBLEMS}"]
    return [Problem(finding.source, without_figures(headline(line)), line) for line in lines]
