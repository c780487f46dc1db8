"""Chooses what to diagnose: what was asked about, and if that is sound, the rest of the machine."""

import os
import re
from functools import cached_property

from .. import disk
from ..query import Scope
from . import daemons, lookup, new_service, systemd
from .case import Case
from .causes import names, room, timers
from .diagnosis import Diagnosis, diagnose
from .systemd import Listed, Unit

Group = list[Diagnosis]
"""Units that belong together, and so are mended by one plan."""

_MOST_GROUPS, _MOST_IN_GROUP = 8, 8


def is_ailing(group: Group) -> bool:
    return any(each.is_ailing for each in group)


class Survey:
    def __init__(self, problem: str, scope: Scope) -> None:
        self._problem, self._scope = problem, scope
        self._units = systemd.listed(scope)
        self._seen: set[str] = set()

    @property
    def failed(self) -> list[str]:
        loops = "auto-restart"
        return [e.name for e in self._units if e.state == "failed" or e.sub_state.startswith(loops)]

    def of_name(self, name: str) -> Group | None:
        """None if there is no such unit."""
        if name in daemons.APT.called.split():
            return [self._apt()]
        found = lookup.by_name(name, self._units)
        if found or systemd.show([name], self._scope)[0].exists:
            return self._group(found or [name], named=True)
        return None

    def of_machine(self) -> list[Group]:
        groups = [self.asked_about()] if self._problem else []
        if not any(map(is_ailing, groups)):
            groups += self._each(self.failed + (self._stopped() if self._problem else []))
            groups.append(self._full_disks())
        if self._problem and not any(map(is_ailing, groups)):
            running = (e.name for e in self._units if e.sub_state == "running")
            groups += self._each([n for n in running if daemons.of(n) or n in self._local])
        return groups

    def asked_about(self) -> Group:
        if new := new_service.asked_for(self._problem, self._units, self._scope):
            return [new]
        words, roles = lookup.words_of(self._problem), lookup.roles_in(self._problem)
        found = lookup.by_words(self._problem, self._units, self._local, self._is_in_use)
        # A word such as `rsync` may name a program, and not its daemon that nobody has set up.
        found = list(filter(self._is_in_use, found)) or found[:1]
        group = self._group(found, named=True)
        if not is_ailing(group) and timers.jobs_named(self._subject("cron")):
            group += self._group(lookup.by_name("cron", self._units), named=True)
        is_apt = set(words) & set(daemons.APT.called.split())
        if is_apt or ("packages" in roles and not is_ailing(group)):
            group.append(self._apt())
        if "dns" in roles and is_ailing(resolver := self._resolver()):
            meant = [e for e in group if e.case.unit.has_failed or e.case.unit.is_enabled]
            group = meant + resolver
        if re.search(r"\b(?:disk|space|inodes?|full)\b", self._problem) and not is_ailing(group):
            group += self._full_disks()
        return group

    @cached_property
    def _local(self) -> dict[str, str]:
        """The units that an administrator wrote, with their descriptions."""
        own = [
            each.name
            for each in self._units
            if os.path.lexists(path := f"{systemd.LOCAL}/{each.name}")
            and not os.path.realpath(path).startswith(("/lib/", "/usr/lib/"))
        ]
        return {unit.name: unit["Description"] for unit in systemd.show(own, self._scope)}

    def _is_in_use(self, name: str) -> bool:
        listed: Listed = next(each for each in self._units if each.name == name)
        daemon = daemons.of(name)
        if not daemon or listed.state != "inactive":
            return True
        (unit,) = systemd.show([name], self._scope)
        is_meant = listed.file_state != "disabled" and unit["ConditionResult"] != "no"
        is_meant |= bool(unit["TriggeredBy"]) or (unit.is_enabled and name != "rsync.service")
        return is_meant or Case(unit, daemon, "", self._scope).is_configured()

    def _stopped(self) -> list[str]:
        """Those that should be running."""
        off = [e.name for e in self._units if e.state == "inactive"]
        units = systemd.show([n for n in off if daemons.of(n) or n in self._local], self._scope)
        return [
            unit.name
            for unit in units
            if unit.kind == "timer"
            or (unit.is_enabled and not unit.runs_on_demand and self._is_in_use(unit.name))
        ]

    def _each(self, names: list[str]) -> list[Group]:
        return [self._group([name], named=False) for name in names[:_MOST_GROUPS]]

    def _group(self, wanted: list[str], *, named: bool) -> Group:
        """With their timers and sockets, and the units on which their faults lie."""
        group, known = Group(), {each.name for each in self._units}
        for unit in systemd.show([n for n in wanted if n not in self._seen], self._scope):
            if unit.name in self._seen or len(group) >= _MOST_IN_GROUP or _is_umbrella(unit):
                continue
            self._seen.add(unit.name)
            case = Case(unit, daemons.of(unit.name), self._problem, self._scope)
            case.is_named = named
            found = diagnose(case)
            needed = [name for finding in case.findings for name in finding.units]
            group += [*self._group(needed, named=True), found]
            related = f"{unit['TriggeredBy']} {unit['Triggers']}".split()
            related.append(f"{unit.name.rpartition('.')[0]}.timer")
            for name in filter(known.__contains__, related):
                group += self._group([name], named=named and name.endswith(".timer"))
        return group

    def _subject(self, title: str, daemon: daemons.Daemon | None = None) -> Case:
        return Case(systemd.absent(title), daemon, self._problem, self._scope)

    def _apt(self) -> Diagnosis:
        return diagnose(self._subject("apt", daemons.APT))

    def _resolver(self) -> Group:
        case = self._subject("name resolution")
        if "host_read" in self._scope.withheld or self._scope.confined:
            return []
        for finding in names.resolver(case):
            case.accept(finding)
        for name in names.DOTTED.findall(self._problem)[:2]:
            # It is not looked up, as the model may have chosen it.
            is_unknown = name not in names.listed(case) and not case.findings
            if is_unknown and (finding := names.unresolved(case, name, None)).steps:
                case.accept(finding)
        return [Diagnosis(case)]

    def _full_disks(self) -> Group:
        case = self._subject("disks")
        for each in [] if self._scope.confined else disk.file_systems(self._scope):
            if each.fullest >= room.FULL and not each.read_only:
                case.accept(room.full(case, each))
        return [Diagnosis(case)] if case.findings else []


def _is_umbrella(unit: Unit) -> bool:
    """As postgresql.service, which stands for its instances and runs nothing itself."""
    return unit.is_up and "path=/bin/true ;" in unit["ExecStart"] and bool(unit["ConsistsOf"])
