"""Takes a plan back: it stops what the plan started, undoes the steps in reverse, and then has
what was running read its old files."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator

from zino_common.errors import ZinoError

from . import firewall, job, packages, paths, units
from .files import Files, newcomers
from .plan import DEFAULT_SECONDS, Step
from .record import Entry
from .transaction import CHECK_SECONDS, Transaction, cause

_ACCOUNTS = re.compile(r"/etc/(passwd|shadow|group|gshadow|sub[ug]id)\Z")
_LISTED_FILES = 10
_STUCK = "could NOT be taken back"


def take_back(transaction: Transaction) -> None:
    """A step that can't be taken back now is left for another try, and the others go on."""
    record = transaction.record

    def save() -> None:
        transaction.flush()
        with contextlib.suppress(OSError):  # The way back may well make room on a full disk.
            transaction.save()

    def attempt(what: str, work: Iterator[str]) -> bool:
        try:
            for sentence in work:
                record.stays += [sentence] * (sentence not in record.stays)
        except (ZinoError, OSError) as error:
            record.stays.append(f"{what} {_STUCK}: {cause(error)}")
            return False
        return True

    transaction.end_last_command()
    _enter(record.folder)
    if record.state == "applying" and not record.process.endswith(job.boot()):
        record.booted_since, record.reloaded = True, bool(record.reload)
    record.state, record.stays = "reverting", [each for each in record.stays if _STUCK not in each]
    save()
    whole = attempt("Its units", units.withdraw(record.units))
    for entry in reversed(record.entries):
        if entry.stage not in ("waiting", "taken back"):
            undo = _undo_command if entry.step.command else _undo
            if not attempt(f"`{entry.step.title[:200]}`", undo(transaction, entry)):
                whole = False
            elif not entry.step.stays:
                entry.stage = "taken back"
            save()
    whole &= attempt("Its units", _bring_units_back(transaction))
    record.state = "reverted" if whole else "reverting"
    save()


def stays(step: Step) -> str:
    return f"What `{_brief(step)}` did stays, as it has no undo."


def _brief(step: Step) -> str:
    return step.title.removeprefix("run ")[:200]


def _enter(folder: str) -> None:
    """If it is gone, no relative path may lead to something else."""
    try:
        os.chdir(folder)
    except OSError:
        with tempfile.TemporaryDirectory(dir="/dev/shm") as nowhere:
            os.chdir(nowhere)


def _undo(transaction: Transaction, entry: Entry) -> Iterator[str]:
    step, store = entry.step, transaction.store
    transaction.console.send(step=f"Taking back: {step.title}")
    if entry.links is not None:
        is_done = entry.stage == "done"
        units.restore_links(entry.links if is_done else units.changed_links(entry.links))
    if entry.runs_once:
        yield f"What {step.name} did when it ran stays."
    if entry.packages:
        yield from packages.restore(
            entry.packages, entry.unowned, store.saved, transaction.packager
        )
    for saved in reversed(entry.saved):
        yield from Files(transaction.record, store).restore(saved, step)
    yield from newcomers(step, entry.saved)
    yield from _left_in_etc(entry)


def _undo_command(transaction: Transaction, entry: Entry) -> Iterator[str]:
    """One that has failed is not undone: after `useradd` of a name in use, that would harm."""
    step = entry.step
    if not step.undo:
        yield stays(step)
    elif entry.stage == "failed":
        yield f"Whatever `{_brief(step)}` did before it failed stays."
    else:
        transaction.console.send(step=f"Taking back: {step.title}")
        try:
            transaction.command(step.undo, step.seconds or DEFAULT_SECONDS, to_the_end=True)
        except ZinoError as error:
            if entry.stage == "done":
                raise
            yield f"`{_brief(step)}` was cut short, and its undo failed: {error.message}."


def _left_in_etc(entry: Entry) -> Iterator[str]:
    left = [path for path, was in entry.in_etc.items() if paths.fingerprint(path) != was]
    if any(map(_ACCOUNTS.match, left)):
        yield "The accounts and groups that the packages made stay, as is usual in Debian."
    if files := [path for path in left if not _ACCOUNTS.match(path)]:
        more = f", and {len(files) - _LISTED_FILES} more" * (len(files) > _LISTED_FILES)
        listed = ", ".join(files[:_LISTED_FILES])
        yield f"The packages' scripts have left changes in {listed}{more}."


def _bring_units_back(transaction: Transaction) -> Iterator[str]:
    record, again = transaction.record, transaction.rereading()
    if os.geteuid() == 0 and (record.units or any(map(units.is_unit_file, record.files))):
        units.reload_definitions()
    named = transaction.units_of_reload().values()
    if record.reloaded and (not named or any(was.up for was in named)):
        transaction.console.send(step="reload")
        try:
            transaction.command(record.reload, CHECK_SECONDS, to_the_end=True)
        except ZinoError as error:
            yield f"The old files are back, but the reload failed with them: {error.message}."
    yield from units.reinstate(record.units, again)
    if firewall.UNIT in record.units:
        yield from firewall.restore(transaction.store.saved)
    if record.booted_since and record.files and not (again or record.reloaded):
        yield "The machine has started with the plan's files. Restart whatever reads them."
