"""Checks what a model has drawn from some turns, and finds the turn that each line rests on."""

import re
from typing import NamedTuple

from zino_common.prompt import evidence
from zino_common.prompt.record import Result, Turn
from zino_common.service import utility

MOST = 20
_LONGEST = 499
_LINE = re.compile(
    r"^[\W\d]*(FACT|SOLUTION|NOTE|RULE)\W*:[\s*]*(\S.{5,498})$", re.MULTILINE | re.IGNORECASE
)
_OPENINGS = {
    "alway": r"(?:from now on|in (?:the )?future|going forward)\b(?!.*(?:\bnot|n.t|never)\b)",
    "never": r"(?:do(?:n.t| not)|stop|avoid)\b",
}
"""By term, how a user may put what a model words with "always" or "never"."""


class Finding(NamedTuple):
    kind: str
    text: str
    turn: int
    """Its place among the turns."""


def checked(said: str, turns: list[Turn]) -> list[Finding]:
    """A fact needs the user or a tool behind it. What steers later turns needs the user."""
    whole = [utility.transcript(turn.message, turn.steps) for turn in turns]
    grounds = {"fact": list(map(_shown, turns)), "solution": whole}
    found: dict[tuple[str, str], Finding] = {}
    for written, line in _LINE.findall(said)[:MOST]:
        kind, text = written.lower(), line.strip()
        place = _source(text, grounds[kind], whole) if kind in grounds else _said_in(text, turns)
        if place is not None:
            found[kind, text] = Finding(kind, text, place)
        elif kind == "fact" and (quoted := _in_own_words(text, turns)):
            found[kind, quoted.text] = quoted
    return list(found.values())


def _said_in(line: str, turns: list[Turn]) -> int | None:
    """The turn in which the user has said nearly all of it. Small models make up rules freely."""
    wanted = evidence.terms(line)
    for place, turn in enumerate(turns):
        said = evidence.terms(words := evidence.user_words(turn))
        for term, opening in _OPENINGS.items():
            orders = (
                s for s in evidence.sentences(words) if re.match(f"(?i)(?:please )?{opening}", s)
            )
            said |= {term} if any(wanted - {term} <= evidence.terms(s) for s in orders) else set()
        if len(wanted & said) * 3 > len(wanted) * 2 and evidence.numbers(line) <= said:
            return place
    return None


def _shown(turn: Turn) -> str:
    results = (step.text for step in turn.steps if isinstance(step, Result))
    return "\n".join([turn.message, evidence.user_words(turn), *results, evidence.finding(turn)])


def _source(line: str, grounds: list[str], whole: list[str]) -> int | None:
    """The turn with most of the line's terms, if the grounds bear it out."""
    wanted, each = evidence.terms(line), list(map(evidence.terms, grounds))
    known = set[str]().union(*each)
    borrowed = (wanted - known) & evidence.terms("\n".join(whole))
    if not wanted or len(wanted & known) * 2 < len(wanted) or len(borrowed) > 1:
        return None
    if not evidence.numbers(line) <= known:
        return None
    # A term that few turns have says more of where the line is from. Of equals, the first said it.
    weights = {term: 1 / sum(term in terms for terms in each) for term in wanted & known}
    return max(range(len(each)), key=lambda n: sum(weights[t] for t in sorted(wanted & each[n])))


def _in_own_words(line: str, turns: list[Turn]) -> Finding | None:
    """A line that was translated or embroidered may still point at what is worth keeping."""
    wanted, best, most = evidence.terms(line), None, 1
    for place, turn in enumerate(turns):
        pointed: list[str] = []
        for each in evidence.statements(turn):  # A number that follows may correct it.
            pointed += [each] * bool(
                wanted & evidence.details(each) or (pointed and evidence.numbers(each))
            )
        text = " ".join(pointed)
        weight = len(wanted & evidence.terms(text)) + len(wanted & evidence.numbers(text))
        if weight > most and len(text) <= _LONGEST:
            best, most = Finding("fact", text, place), weight
    return best
