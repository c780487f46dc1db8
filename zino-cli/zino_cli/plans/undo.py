"""Shows a turn's plans, or takes them back. It needs no daemon, as the records are the user's."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import asdict

from zino_common.errors import ZinoError
from zino_plans import orders, packages, paths, units
from zino_plans.packages import Effect
from zino_plans.record import Entry, Record
from zino_plans.rollback import stays

from ..terminal import consent
from ..terminal.consent import Section
from ..terminal.keyboard import find_keyboard, terminal_taken
from . import records, runner
from .records import Found


def of_turn(found: list[Found], turn_id: str | None) -> list[Found]:
    """With no `turn_id`: the latest turn with something to take back, and all commands since."""
    standing = [
        each for each in found if each.record.state != "reverted" or not each.record.revertible
    ]
    if turn_id:
        return [each for each in standing if each.record.turn_id == turn_id]
    if not (revertible := [each.record for each in standing if each.record.revertible]):
        return []
    first = next(i for i, e in enumerate(standing) if e.record.turn_id == revertible[-1].turn_id)
    return [
        each
        for each in standing[first:]
        if each.record.turn_id == revertible[-1].turn_id or not each.record.revertible
    ]


def changes(plans: list[Record], *, taken_back: bool = False) -> list[dict[str, str]]:
    """As `diff` lists them."""

    def listed(entry: Entry) -> dict[str, str]:
        step, saved = entry.step, entry.saved[0] if entry.saved else None
        if step.packages:
            effects = (Effect(each.name, each.old, each.new) for each in entry.packages)
            return {"path": step.title, "change": "done", "diff": "\n".join(map(str, effects))}
        if not saved:
            return {"path": step.title, "change": "done", "diff": ""}
        is_new = saved.copy is None and saved.access is None and saved.content is None
        kind = "deleted" if step.do == "remove" else "added" if is_new else "modified"
        return {"path": step.path, "change": kind, "diff": entry.diff}

    entries = (entry for each in plans for entry in each.entries if entry.stage != "waiting")
    return [listed(each) for each in entries if each.stage == "taken back" or not taken_back]


def staying(plans: list[Found]) -> list[str]:
    """A sentence for each command that has no undo."""
    entries = (entry for each in plans for entry in each.record.entries)
    return [stays(each.step) for each in entries if each.step.stays and each.stage != "waiting"]


def take_back(plans: list[Found], force: bool, opening: str = "") -> list[Record]:
    """Asks once. Returns the records as they are afterwards, the newest first."""
    if not (keyboard := find_keyboard()):
        raise ZinoError("usage", "undoing a change to the host asks first, so it needs a terminal")
    newest_first = [each for each in reversed(plans) if each.record.revertible]
    shown = [Section(opening)] * bool(opening)
    shown += [section for each in newest_first for section in _sections(each)]
    if problems := list(_conflicts(newest_first)):
        if not force:
            raise ZinoError("conflict", "\n".join(problems))
        shown.append(Section("In spite of this:", re.sub(r"; --force.*", "", "\n".join(problems))))
    if sentences := staying(plans):
        shown.append(Section("Not taken back:", "\n".join(sentences)))
    done: list[Record] = []
    with terminal_taken():
        if not consent.ask(shown, "Undo?", keyboard).choice:
            raise ZinoError("forbidden", "nothing was undone")
        for sudo, same in itertools.groupby(newest_first, lambda each: each.sudo):
            group = list(same)
            adopted = {each.folder: asdict(each.record) for each in group if each.old_file}
            order = {"do": "undo", "folders": [each.folder for each in group], "adopted": adopted}
            report = runner.run(order | {"force": force}, sudo=sudo)
            done += report.records
            for each in group:
                if each.old_file and records.read(each.folder):
                    each.old_file.unlink()
            if report.error:
                undone = f"; before that, {len(done)} later plans were taken back" * bool(done)
                raise ZinoError(report.error.code, report.error.message + undone)
    return done


def _conflicts(newest_first: list[Found]) -> Iterator[str]:
    """As far as the user can see. zino_plans looks again."""
    seen: set[str] = set()
    for record in (each.record for each in newest_first):
        changed = []
        for path, left in record.files.items():
            with contextlib.suppress(PermissionError):
                changed += [path] * (path not in seen and paths.like(path, left) != left)
        seen |= record.files.keys()
        if record.state in ("applied", "unconfirmed"):
            later = [c for f in newest_first for e in f.record.entries for c in e.packages]
            yield from orders.conflicts(changed, later if record is newest_first[0].record else [])


def _sections(found: Found) -> Iterator[Section]:
    record = found.record
    yield Section(f"Take back this plan{', as root, through sudo' * found.sudo}:", record.goal)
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
