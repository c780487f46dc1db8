"""What zino-host remembers: the nonces that are spent, actions' runs, and requests' outcomes."""

import contextlib
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from zino_common.errors import ZinoError
from zino_plans.actions import Action

VERSION = 1
_FILE = "state.db"
_SCHEMA = (
    # A nonce is never dropped, so that it stays spent whatever the clock says.
    "CREATE TABLE nonces (nonce TEXT PRIMARY KEY)",
    "CREATE TABLE runs (action TEXT, time REAL)",
    "CREATE TABLE requests (id TEXT PRIMARY KEY, uid INTEGER, process TEXT, record TEXT,"
    " undoes INTEGER, outcome TEXT)",
    # This leaves free pages, so that an action which makes room can run on a full disk.
    "CREATE TABLE room AS SELECT zeroblob(1000000)",
    "DROP TABLE room",
    f"PRAGMA user_version = {VERSION}",
)


def exists(folder: Path) -> bool:
    return (folder / _FILE).exists()


@contextlib.contextmanager
def opened(folder: Path) -> Iterator[sqlite3.Connection]:
    """One transaction, which shuts out all others, and is on the disk when it ends."""
    path = folder / _FILE
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(path, 30, isolation_level=None)) as database:
            database.execute("PRAGMA journal_mode = PERSIST")
            database.execute("BEGIN IMMEDIATE")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                problem = f"has version {version}, and this release reads {VERSION}"
                raise ZinoError("storage", f"{path} {problem}")
            if not version:
                for statement in _SCHEMA:
                    database.execute(statement)
                with open(f"{path}-journal", "ab") as journal:  # It too needs its room.
                    os.posix_fallocate(journal.fileno(), 0, 256 * 1024)
            yield database
            database.execute("COMMIT")
    except (OSError, sqlite3.Error) as error:
        raise ZinoError("storage", f"zino-host can't keep its state in {path}: {error}") from None


def spend_nonce(folder: Path, nonce: str) -> None:
    with opened(folder) as database:
        if not database.execute("INSERT OR IGNORE INTO nonces VALUES (?)", [nonce]).rowcount:
            raise ZinoError("forbidden", "the yes has been used already")


def count_run(folder: Path, name: str, action: Action, *, trial: bool = False) -> None:
    """For all users together, as the daemon may claim any."""
    now, query = time.time(), "SELECT count(*) FROM runs WHERE action = ? AND time > ?"
    limits = {"an hour": (3600, action.per_hour), "a day": (86_400, action.per_day)}
    with opened(folder) as database:  # If the clock was set back, they count from now.
        database.execute("UPDATE runs SET time = ? WHERE time > ?", [now, now])
    with opened(folder) as database:
        for period, (seconds, most) in limits.items():
            if database.execute(query, [name, now - seconds]).fetchone()[0] >= most:
                raise ZinoError("budget", f"root allows {name} only {most} times in {period}")
        if not trial:
            database.execute("DELETE FROM runs WHERE time < ?", [now - 7 * 86_400])
            database.execute("INSERT INTO runs VALUES (?, ?)", [name, now])
