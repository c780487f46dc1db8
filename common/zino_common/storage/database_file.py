"""A database's connection to its file, which may be locked, damaged or replaced meanwhile."""

import contextlib
import os
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import ZinoError
from .database_reserve import Reserve

_LOCK_SECONDS = 5
_RESTORE = "put a good copy in its place, or use `zino-cli restore`"
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
_ADVICE = {
    sqlite3.SQLITE_BUSY: "end the other program that is writing to it",
    sqlite3.SQLITE_FULL: "free some space on its disk",
    sqlite3.SQLITE_IOERR: "see whether its disk is full or failing",
    **dict.fromkeys(_DAMAGE, _RESTORE),
}


class DatabaseFile:
    def __init__(self, path: Path, migrations: Sequence[str]) -> None:
        self.pragmas = ["PRAGMA synchronous = FULL", "PRAGMA foreign_keys = ON"]
        """For each new connection."""
        self._path = path
        self._migrations = migrations
        self._closed = self._short_lock_wait = self._exclusive = False
        self._reserve = Reserve(path)
        self._damage: ZinoError | None = None
        self._refused: tuple[int, ...] | None = None
        with self.explained():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._open(check=False)

    def prepare(self) -> None:
        """Before a transaction. What went to a file that has lost its name would be lost too."""
        if not self._closed:
            if _stat(self._path)[:1] == self._inode:
                return
            self._disconnect()
        mark = _stat(self._path)
        if self._damage and mark == self._refused:
            raise ZinoError("storage", self._damage.message)
        if not mark or not mark[1]:
            raise self._failure("it is gone or empty", _RESTORE)
        self._refused, self._damage = mark, None
        self._open(check=True)

    def after_transaction(self, *, idle: bool) -> None:
        if self._damage and not self._closed:
            # Nothing more is written, so no log is left to be laid over a good copy.
            self._disconnect()
            with contextlib.suppress(OSError):
                self._refused = _stat(self._path)
        elif idle and self._short_lock_wait:
            self._shorten_lock_wait(False)

    def keep_reserve(self) -> bool:
        """Between transactions. False if that must wait a while, or for room."""
        if self._closed or not self._reserve.is_due():
            return self._closed
        with contextlib.suppress(ZinoError), self.explained():
            self.prepare()
            if self._exclusive:
                self.db.close()
                self._closed = True
                self._open(check=False)
            self._reserve.fill(self.db)
        return True

    def erase(self) -> str | None:
        """Returns why it was done only in part, if it was.

        `secure_delete` misses the copies that stay in a page's unused middle when rows move to
        another page. Only VACUUM, which writes every page anew, is rid of those.
        """
        cause = None
        if self._reserve.has_room(beside=2 * self._path.stat().st_size):
            try:
                self.db.execute("VACUUM")
            except sqlite3.OperationalError as error:
                cause = f"it could not be rewritten ({error})"
        else:
            cause = "its disk has no room to rewrite it"
        return cause if self._reserve.wipe_log(self.db) else "another program is reading it"

    def close(self) -> None:
        self.db.close()
        self._reserve.wipe_kept()

    @contextlib.contextmanager
    def explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, OSError) as error:
            code = _code(error)
            failure = self._failure(error, _ADVICE.get(code))
            if code in _DAMAGE:
                self._damage = failure
            elif code == sqlite3.SQLITE_BUSY:
                self._shorten_lock_wait(True)
            raise failure from None

    def _shorten_lock_wait(self, short: bool) -> None:
        """Work that has queued behind a lock has waited for it already."""
        self._short_lock_wait = short
        with contextlib.suppress(sqlite3.Error):
            self.db.execute(f"PRAGMA busy_timeout = {10 if short else _LOCK_SECONDS * 1000}")

    def _open(self, *, check: bool) -> None:
        try:
            self._connect(check=check, exclusive=False)
        except sqlite3.OperationalError as error:
            if _code(error) not in _NO_ROOM:
                raise
            # Then the log's index is in memory, and needs no file. Other programs are locked out.
            self._connect(check=check, exclusive=True)

    def _connect(self, *, check: bool, exclusive: bool) -> None:
        self._reserve.restore_log()
        self.db = sqlite3.connect(self._path, timeout=_LOCK_SECONDS, check_same_thread=False)
        self._exclusive = exclusive
        try:
            if exclusive:
                self.db.execute("PRAGMA locking_mode = EXCLUSIVE").fetchall()
            if check and self.db.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
                self._damage = self._failure("it is damaged", _RESTORE)
                raise self._damage
            self._migrate()
        except BaseException:
            self.db.close()
            raise
        self._log = self._reserve.log
        self._inode, self._log_inode = _stat(self._path)[:1], _stat(self._log)[:1]
        self._closed = False

    def _migrate(self) -> None:
        (version,) = self.db.execute("PRAGMA user_version").fetchone()
        if version > len(self._migrations):
            problem = f"has format {version}, and this ZINO reads up to {len(self._migrations)}"
            raise ZinoError("storage", f"{self._path} {problem}; install a newer ZINO")
        self.db.executescript(";".join(["PRAGMA journal_mode = WAL", *self.pragmas]))
        for number, script in enumerate(self._migrations[version:], version + 1):
            self.db.executescript(f"BEGIN; {script}; PRAGMA user_version = {number}; COMMIT;")
        self.db.execute("PRAGMA user_version").fetchall()  # A first read makes the log.

    def _disconnect(self) -> None:
        with contextlib.suppress(sqlite3.Error):
            self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
        self.db.close()
        self._closed = True
        # SQLite would take the old file's log for the new one's.
        with contextlib.suppress(OSError):
            if _stat(self._log)[:1] == self._log_inode and _stat(self._path)[:1] != self._inode:
                self._log.replace(f"{self._log}.old")

    def _failure(self, cause: object, advice: str | None) -> ZinoError:
        problem = f"cannot use the database {self._path}: {cause}"
        return ZinoError("storage", f"{problem}; {advice}" if advice else problem)


def _code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF


def _stat(path: Path) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return ()
    return status.st_ino, status.st_size, status.st_ctime_ns
