"""What taking a plan back would do."""

import contextlib
import re
from collections.abc import Iterable, Iterator

from zino_plans import orders, packages, paths, units
from zino_plans.record import Entry, Record
from zino_plans.rollback import stays

from .section import Section


def staying(plans: Iterable[Record]) -> list[str]:
    """A sentence for each command that has no undo."""
    entries = (entry for each in plans for entry in each.entries)
    return [stays(each.step) for each in entries if each.step.stays and each.stage != "waiting"]


def conflicts(newest_first: list[Record]) -> Iterator[str]:
    """As far as the user can see. zino_plans looks again."""
    seen: set[str] = set()
    for record in newest_first:
        changed = []
        for path, left in record.files.items():
            with contextlib.suppress(PermissionError):
                changed += [path] * (path not in seen and paths.like(path, left) != left)
        seen |= record.files.keys()
        if record.state in ("applied", "unconfirmed"):
            later = [c for f in newest_first for e in f.entries for c in e.packages]
            yield from orders.conflicts(changed, later if record is newest_first[0] else [])


def sections(record: Record, *, sudo: bool) -> Iterator[Section]:
    yield Section(f"Take back this plan{', as root, through sudo' * sudo}:", record.goal)
    for entry in reversed(record.entries):
        if entry.stage not in ("waiting", "failed", "taken back"):
            yield from _way_back(entry, record.folder)
    if record.reloaded:
        yield Section("Then reload, if its units were running before:", record.reload)
    now, lines = units.states(record.units), []
    for name, was in record.units.items():
        state = "running" if was.up else "stopped"
        again = ", started anew" * (was.up and name in now and now[name].up)
        differs = name in now and now[name].enablement != was.enablement
        lines.append(f"{name}: {state}{again}" + f", {was.enablement or 'gone'}" * differs)
    if lines:
        yield Section("Leave these units as they were:", "\n".join(lines))


def _way_back(entry: Entry, folder: str) -> Iterator[Section]:
    step = entry.step
    if step.undo:
        yield Section("Run:", f"{step.undo}\n# in {folder}")
    if changed := [each for each in entry.packages if each.old != each.new]:
        lines = []
        for each in changed:
            if each.old is None:
                purged = packages.is_purged(each, entry.unowned)
                how = "purge {}, with its settings and data" if purged else "remove {}"
                lines.append(how.format(each.name))
            else:
                verb = "put back" if each.deb else "there is no copy of"
                lines.append(f"{verb} {each.name} {each.old}")
        yield Section("Packages:", "\n".join(lines))
    for saved in entry.saved[: 1 if step.recursive else None]:
        if saved.access:
            mode, *owner = saved.access
            more = ", and all in it as it was" * step.recursive
            access = f"mode {mode:o}, owner {paths.owner_name(*owner)}{more}"
            yield Section("Give back its access:", f"{saved.path}\n{access}")
        elif saved.copy is None and saved.content is None:
            aside = " What it has gained is set aside." * (step.do == "mkdir")
            yield Section(f"Remove:{aside}", "\n".join([saved.path, *reversed(saved.folders)]))
        else:
            yield Section("Put back:", f"{saved.path}\n{_reversed(entry.diff)}", is_diff=True)


def _reversed(diff: str) -> str:
    diff = re.sub(r"(?m)^@@ -(\S+) \+(\S+) @@", r"@@ -\2 +\1 @@", diff)
    diff = re.sub(r"(?m)^[-+]", lambda sign: "-" if sign[0] == "+" else "+", diff)
    return re.sub(r"(?m)((?>(?:^\+.*\n)+))((?:^-.*\n)+)", r"\2\1", diff)
