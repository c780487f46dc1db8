"""The tool `unit_status`: chooses what to diagnose, and keeps the result small."""

import itertools
import os
import re
import shlex

from zino_common.prompt import repairs

from .. import disk, programs
from ..query import Arguments, Query, Scope, first, text_of
from ..secrets import masked
from . import daemons, lookup, report, systemd
from .case import Case
from .causes import names, room, timers
from .diagnosis import Diagnosis, diagnose
from .systemd import Listed, Unit

_MOST_GROUPS, _MOST_IN_GROUP = 4, 6


def plan(arguments: Arguments) -> Query:
    unit = programs.checked(arguments, "unit").get("unit", "")
    problem = text_of(arguments, "problem", repairs.LONGEST_PROBLEM)
    if "*" in unit:
        command = [*systemd.SYSTEMCTL, *systemd.LISTING, "--", unit]

        def listing(scope: Scope) -> str:
            # A transient unit's description is its command line.
            return masked(programs.run(command, scope).checked()) or "No unit matches."

        return Query(shlex.join(command), listing)
    return Query(unit or problem or "failed units", lambda scope: _Survey(problem, scope).of(unit))


class _Survey:
    def __init__(self, problem: str, scope: Scope) -> None:
        self._problem, self._scope = problem, scope
        self._units = systemd.listed(scope)
        self._seen: set[str] = set()

    def of(self, name: str) -> str:
        if name:
            return self._of_one(name)
        failed = [each.name for each in self._units if _has_failed(each)]
        groups = [self._asked_about()] if self._problem else []
        if not any(map(_is_ailing, groups)):
            others = failed + (self._stopped() if self._problem else [])
            groups += [self._group([other], named=False) for other in others[: 2 * _MOST_GROUPS]]
            groups += [self._full_disks()]
        if self._problem and not any(map(_is_ailing, groups)):
            running = [e.name for e in self._units if e.state == "active" and daemons.of(e.name)]
            groups += [self._group([other], named=False) for other in running[:_MOST_IN_GROUP]]
        ailing = list(filter(_is_ailing, groups))[:_MOST_GROUPS]
        shown = {each.case.unit.name for group in ailing for each in group}
        rest = ", ".join(first([name for name in failed if name not in shown], 20))
        notes = [f"Also failed: {rest}"] if rest else [] if ailing else ["No unit has failed."]
        return _text(ailing or groups[:1], notes)

    def _of_one(self, name: str) -> str:
        if name in daemons.APT.called.split():
            return _text([[self._apt()]], [])
        found = lookup.by_name(name, self._units)
        if not found and not systemd.show([name], self._scope)[0].exists:
            self._problem = f"{name} {self._problem}"
            if not (group := self._asked_about()):
                return f"There is no unit {name}."
            return _text([group], [f"There is no unit {name}."])
        return _text([self._group(found or [name], named=True)], [])

    def _asked_about(self) -> list[Diagnosis]:
        folder, words = "/etc/systemd/system", lookup.words_of(self._problem)
        local = {
            name
            for name in (os.listdir(folder) if os.path.isdir(folder) else [])
            if not os.path.realpath(f"{folder}/{name}").startswith(("/lib/", "/usr/lib/"))
        }
        for unit in systemd.show([e.name for e in self._units if e.name in local], self._scope):
            for each in self._units:  # One that isn't loaded is listed without its description.
                each.description = (
                    unit["Description"] if each.name == unit.name else each.description
                )
        found = lookup.by_words(self._problem, self._units, local, self._is_configured)
        if not found and timers.jobs_named(self._subject("cron")):
            found += lookup.by_name("cron", self._units)
        group, roles = self._group(found, named=True), lookup.roles_in(self._problem)
        if set(words) & set(daemons.APT.called.split()) or ("packages" in roles and not found):
            group.append(self._apt())
        if "dns" in roles and _is_ailing(resolver := self._resolver()):
            is_meant = [e.case.unit.has_failed or e.case.unit.is_enabled for e in group]
            group = (
                [*itertools.compress(group, is_meant), *resolver]
                if resolver[0].case.steps
                else group + resolver
            )
        if re.search(r"\b(?:disk|space|inodes?|full)\b", self._problem) and not _is_ailing(group):
            group += self._full_disks()
        return group

    def _is_configured(self, name: str) -> bool:
        case = Case(systemd.show([name], self._scope)[0], daemons.of(name), "", self._scope)
        return case.is_configured()

    def _stopped(self) -> list[str]:
        """Those that should be running."""
        off = [
            e.name
            for e in self._units
            if e.state == "inactive" and e.file_state in ("enabled", "masked", "disabled")
        ]
        return [
            unit.name
            for unit in systemd.show(off, self._scope)
            if (unit.is_local and unit.kind == "timer" and not unit.is_masked)
            or (
                unit.is_enabled
                and (unit.is_local or daemons.of(unit.name))
                and not unit.runs_on_demand
            )
        ]

    def _group(self, wanted: list[str], *, named: bool) -> list[Diagnosis]:
        """With their timers and sockets, and the units on which their faults lie."""
        group = list[Diagnosis]()
        for unit in systemd.show(wanted, self._scope):
            if unit.name in self._seen or len(group) >= _MOST_IN_GROUP or _is_umbrella(unit):
                continue
            self._seen.add(unit.name)
            case = Case(unit, daemons.of(unit.name), self._problem, self._scope)
            case.is_named = named
            found = diagnose(case)
            needed = [name for finding in case.findings for name in finding.units]
            group += [*self._group(needed, named=True), found]
            twins = [
                e.name for e in self._units if e.name == f"{unit.name.rpartition('.')[0]}.timer"
            ]
            related = f"{unit['TriggeredBy']} {unit['Triggers']}".split() + twins
            group += self._group(
                [n for n in related if any(e.name == n for e in self._units)], named=False
            )
        return group

    def _subject(self, title: str, daemon: daemons.Daemon | None = None) -> Case:
        """For what has no unit."""
        unit = Unit({"LoadState": "not-found", "Description": title})
        return Case(unit, daemon, self._problem, self._scope)

    def _apt(self) -> Diagnosis:
        return diagnose(self._subject("apt", daemons.APT))

    def _resolver(self) -> list[Diagnosis]:
        case = self._subject("name resolution")
        if "host_read" in self._scope.withheld or self._scope.confined:
            return []
        for finding in names.resolver(case):
            case.accept(finding)
        for name in names.DOTTED.findall(self._problem)[:2]:
            # It is not looked up, as the model may have chosen it.
            if name not in names.listed(case) and not case.findings:
                finding = names.unresolved(case, name, None)
                if finding.steps:
                    case.accept(finding)
        return [Diagnosis(case)]

    def _full_disks(self) -> list[Diagnosis]:
        case = self._subject("disks")
        for each in [] if self._scope.confined else disk.file_systems(self._scope):
            if each.fullest >= room.FULL and not each.read_only:
                case.accept(room.full(case, each))
        return [Diagnosis(case)] if case.findings else []


def _has_failed(unit: Listed) -> bool:
    return unit.state == "failed" or unit.sub_state.startswith("auto-restart")


def _is_umbrella(unit: Unit) -> bool:
    """As postgresql.service, which stands for its instances and runs nothing itself."""
    return unit.is_up and "path=/bin/true ;" in unit["ExecStart"] and bool(unit["ConsistsOf"])


def _is_ailing(group: list[Diagnosis]) -> bool:
    return any(
        each.case.findings or each.case.unit.has_failed or (each.first and not each.first.passed)
        for each in group
    )


def _text(groups: list[list[Diagnosis]], notes: list[str]) -> str:
    plans = list(filter(None, map(report.suggestion, groups)))
    ailing = any(map(_is_ailing, groups))
    for detail in (2, 1, 0):
        blocks = []
        for each in (each for group in groups for each in group):
            if _is_ailing([each]):
                blocks.append(report.of(each, detail=detail))
            elif detail == 2 or not ailing:
                blocks.append(report.healthy(each, in_full=not ailing and detail == 2))
        text = "\n\n".join(
            "\n".join(lines) for lines in [*blocks, notes, repairs.lines(plans)] if lines
        )
        if len(text.encode(errors="replace")) <= report.BYTES:
            break
    return text
