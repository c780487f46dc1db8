"""Shows a turn's plans, or takes them back. It needs no daemon, as the records are the user's."""

import itertools
import os
import re
from dataclasses import asdict

from zino_common.errors import ZinoError
from zino_plans.packages import Effect
from zino_plans.record import Entry, Record
from zino_preview import undoing
from zino_preview.section import Section

from ..terminal import consent
from ..terminal.keyboard import Keyboard, require_keyboard, terminal_taken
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
    return undoing.staying(each.record for each in plans)


def take_back(plans: list[Found], force: bool, opening: str = "") -> list[Record]:
    """Asks once, or for each listed action. Returns the records afterwards, the newest first."""
    keyboard = require_keyboard("undoing a change to the host asks first")
    newest_first = [each for each in reversed(plans) if each.record.revertible]
    if not force and _are_listed_actions(newest_first):
        return [_through_zino_host(each, keyboard) for each in newest_first]
    shown = [Section(opening)] * bool(opening)
    for each in newest_first:
        shown += undoing.sections(each.record, sudo=each.sudo)
    if problems := list(undoing.conflicts([each.record for each in newest_first])):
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


def _are_listed_actions(plans: list[Found]) -> bool:
    """The user's own of the last day, which root still lists. These take no sudo."""
    if not all(each.record.allowed_as and each.record.uid == os.geteuid() for each in plans):
        return False
    from zino_common.root.requests import is_recent

    from . import listed

    try:
        names = [f"the action {each.name}" for each in listed.listing(listed.own_name()).actions]
    except ZinoError:
        return False
    return all(e.record.allowed_as in names and is_recent(e.record.plan_id) for e in plans)


def _through_zino_host(found: Found, keyboard: Keyboard) -> Record:
    from zino_common.root.requests import Change

    from . import listed

    request = listed.Request(listed.own_name(), Change(undo=found.record.plan_id))
    with terminal_taken():
        request.ask(keyboard)
    outcome = request.apply()
    if outcome.state == "not applied" or not (after := records.read(found.folder)):
        raise ZinoError("failed", outcome.summary)
    return after.record
