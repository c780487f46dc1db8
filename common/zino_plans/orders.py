"""What the program can be told to do. Each order ends in a report."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from zino_common.errors import ZinoError

from . import packages, paths, timer
from .console import Console
from .forward import Forward
from .job_terminal import JobTerminal
from .record import PackageChange, Record, Store, decoded, load
from .rollback import take_back
from .transaction import Transaction

Report = dict[str, object]

_POLL_SECONDS = 0.5


def serve() -> None:
    with contextlib.closing(JobTerminal()) as terminal:
        terminal.claim()
    console = Console()
    order = console.order()
    console.send(begun=True)
    work: dict[str, Callable[..., Report]] = {
        "inspect": _inspect,
        "apply": apply,
        "undo": undo,
        "confirm": _confirm,
        "drop": _drop,
    }
    try:
        report = work[order.pop("do")](console, **order)
    except ZinoError as error:
        report = {"code": error.code, "error": error.message}
    except (OSError, ValueError) as error:
        report = {"code": "failed", "error": str(error)}
    console.finish(**report)


def _inspect(_: Console, wanted: list[dict[str, Any]]) -> Report:
    """For files that the user can't read."""
    return {"facts": [asdict(inspect(**each)) for each in wanted]}


def inspect(path: str, follow: bool, read: bool, whole: bool) -> paths.Facts:
    return paths.inspect(paths.resolved(path, follow=follow), read=read, whole=whole)


def apply(console: Console, folder: str, plan: object) -> Report:
    record, store = decoded(plan), Store(Path(folder))
    with contextlib.ExitStack() as held:
        transaction = Transaction(record, store, console)
        if changed := transaction.changed_files():
            raise ZinoError("conflict", f"{changed[0]} has changed since the question")
        try:
            store.make()
            held.enter_context(store.locked())
            transaction.save()
            if record.confirm_seconds:
                timer.arm(store)
        except (OSError, ZinoError) as error:
            timer.disarm(store)
            with contextlib.suppress(OSError):
                store.drop()
            if record.revertible:
                advice = "if the disk is full, first make room with a plan of commands alone"
                problem = f"its record can't be kept in {store.folder.parent}: {error}; {advice}"
                raise ZinoError("storage", problem) from None
        applied, last = Forward(transaction).run(), transaction.last_command
        if not applied:
            _take_back(transaction)
            timer.disarm(store)
    with contextlib.suppress(OSError):
        store.prune_others()
    console.send(record=asdict(record))
    return {"command": last and asdict(last)}


def undo(console: Console, folders: list[str], adopted: dict[str, Any], force: bool) -> Report:
    """Newest first. `adopted` has, by folder, the records that are not stored yet."""
    for store in map(Store, map(Path, folders)):
        if given := adopted.get(str(store.folder)):
            store.make()
            store.save(decoded(given))
        with store.locked():
            transaction = Transaction(record := load(store.folder), store, console)
            if record.state in ("applied", "unconfirmed"):
                if not force:
                    changes = [each for entry in record.entries for each in entry.packages]
                    for problem in conflicts(transaction.changed_files(), changes):
                        raise ZinoError("conflict", problem)
                record.why = "the user undid it"
            record.why = record.why or "it was cut short"
            if record.state != "reverted":
                _take_back(transaction)
            timer.disarm(store)
        console.send(record=asdict(record))
    return {}


def conflicts(changed_files: list[str], changes: list[PackageChange]) -> Iterator[str]:
    """What has happened since, and would be harmed by an undo."""
    for path in changed_files:
        yield f"{path} has changed since; --force reverts it, and sets that version aside"
    if changes and (needing := packages.needed_by_others(changes)):
        yield f"{', '.join(needing)} now needs what the plan installed; --force removes that anyway"


def _confirm(_: Console, folders: list[str]) -> Report:
    for store in map(Store, map(Path, folders)):
        with store.locked(wait=True):
            record = load(store.folder)
            if record.state not in ("unconfirmed", "applied"):
                raise ZinoError("conflict", f"it is too late: {record.why}, so it was taken back")
            record.state = "applied"
            store.save(record)
            timer.disarm(store)
    return {}


def _drop(_: Console, folders: list[str]) -> Report:
    """Gives up on taking a plan back."""
    for store in map(Store, map(Path, folders)):
        with store.locked():
            timer.disarm(store)
            store.drop()
    return {}


def wait_for_confirmation(folder: str) -> None:
    """The timer. Its deadline also runs on the monotonic clock, in case the other is set back."""
    store, latest = Store(Path(folder)), float("inf")
    with contextlib.suppress(FileNotFoundError):
        while True:
            with store.locked(wait=True):
                record = load(store.folder)
                if record.state in ("applied", "reverted"):
                    break
                latest = min(latest, time.monotonic() + (record.confirm_seconds or 0))
                waiting = time.time() < (record.confirm_by or 0) and time.monotonic() < latest
                if record.state != "unconfirmed" or not waiting:
                    _revert_unasked(record, store)
                    break
            time.sleep(_POLL_SECONDS)
    timer.disarm(store)


def _revert_unasked(record: Record, store: Store) -> None:
    """What it prints goes to the journal."""
    late = record.state == "unconfirmed"
    record.why = record.why or ("it was not confirmed in time" if late else "it was cut short")
    take_back(Transaction(record, store, Console(silent=True)))
    print(f"The plan {record.goal!a} is {record.state}, as {record.why}.", flush=True)
    print(*map(ascii, record.stays), sep="\n", flush=True)


def _take_back(transaction: Transaction) -> None:
    """It keeps the terminal for as long as that is there, as an undo may ask for a password."""
    console = transaction.console
    if not (console.is_abandoned() and transaction.record.revertible):
        take_back(transaction)
    if console.is_abandoned() and transaction.record.state != "reverted":
        # In a session of its own, as sudo may kill its command once the terminal has hung up.
        if child := os.fork():
            os._exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) % 256)
        os.setsid()
        take_back(transaction)
