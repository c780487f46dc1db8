"""The tool `unit_status`. It keeps its result small."""

import shlex

from zino_common.prompt import repairs

from .. import programs
from ..query import Arguments, Query, Scope, first, text_of
from ..secrets import masked
from . import report, suggestions, systemd
from .survey import Group, Survey, is_ailing

BYTES = 3900
"""A small model is shown no more of a result."""
_MOST_SHOWN = 4


def plan(arguments: Arguments) -> Query:
    unit = programs.checked(arguments, "unit").get("unit", "")
    problem = text_of(arguments, "problem", repairs.LONGEST_PROBLEM)
    command = [*systemd.SYSTEMCTL, *systemd.LISTING, "--", unit]

    def listing(scope: Scope) -> str:
        # A transient unit's description is its command line.
        return masked(programs.run(command, scope).checked()) or "No unit matches."

    def of_unit(scope: Scope) -> str:
        if (group := Survey(problem, scope).of_name(unit)) is not None:
            return _text([group], [])
        group = Survey(f"{unit} {problem}", scope).asked_about()
        return _text([group], [f"There is no unit {unit}."])

    def of_machine(scope: Scope) -> str:
        survey = Survey(problem, scope)
        groups = survey.of_machine()
        ailing = list(filter(is_ailing, groups))[:_MOST_SHOWN]
        shown = {each.case.unit.name for group in ailing for each in group}
        rest = ", ".join(first([name for name in survey.failed if name not in shown], 20))
        notes = [f"Also failed: {rest}"] if rest else [] if ailing else ["No unit has failed."]
        return _text(ailing or groups[:1], notes, briefly=True)

    if "*" in unit:
        return Query(shlex.join(command), listing)
    return Query(unit or problem or "failed units", of_unit if unit else of_machine)


def _text(groups: list[Group], notes: list[str], *, briefly: bool = False) -> str:
    plans = [plan for group in groups for plan in suggestions.for_group(group)]
    briefly |= any(map(is_ailing, groups))
    for detail in (2, 1, 0):
        found = [each for group in groups for each in group]
        sound = [
            report.sound(e, in_full=detail == 2 and not briefly) for e in found if not e.is_ailing
        ]
        blocks = [[line for lines in sound for line in lines]] if briefly else sound
        blocks += [report.ailing(each, detail=detail) for each in found if each.is_ailing]
        text = repairs.without_plans("\n\n".join("\n".join(b) for b in [*blocks, notes] if b))
        text = "\n\n".join(filter(None, [text, "\n".join(repairs.lines(plans))]))
        if len(text.encode(errors="replace")) <= BYTES:
            return text
    if len(groups) > 1:
        left = ", ".join(each.case.title for each in groups[-1] if each.is_ailing)
        return _text(groups[:-1], [*notes, f"Also has a fault: {left}"], briefly=briefly)
    return text
