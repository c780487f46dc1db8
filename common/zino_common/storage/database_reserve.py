"""Room that a database holds in its own files, so that it works on when its disk is full.

A file that is deleted in need would not do. Whatever filled the disk takes the freed blocks too,
and on ext4 they go to root's share first.
"""

import contextlib
import math
import os
import sqlite3
import time
from pathlib import Path

from .space import MIB

LOG_BYTES = 8 * MIB
"""Twice what SQLite writes before it begins the log anew."""
FREE_BYTES = 2 * MIB
"""Of free pages, at least."""

LOOK_SECONDS = 1
_HEADER_BYTES = 32
_PIECE = 64 * 1024
_PIECES = (FREE_BYTES + MIB) // _PIECE
# Without secure_delete the pages wouldn't be written, and without the checkpoint only to the log.
# In one piece, or with the usual cache, they would take megabytes that the process then keeps.
_FREE_PAGES = f"""
    PRAGMA secure_delete = ON; PRAGMA cache_size = 16; BEGIN IMMEDIATE;
    CREATE TABLE reserve AS
        WITH RECURSIVE pieces(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM pieces LIMIT {_PIECES})
        SELECT zeroblob({_PIECE}) FROM pieces;
    DROP TABLE reserve; COMMIT; PRAGMA wal_checkpoint
"""


class Reserve:
    """SQLite deletes its log when it closes. A second name for that file keeps the blocks."""

    def __init__(self, database: Path) -> None:
        real = database.resolve()
        self.log = Path(f"{real}-wal")
        self._kept = Path(f"{real}-reserve")
        self._looked = -math.inf
        self._database = real
        self._file: int | None = None

    def restore_log(self) -> None:
        """Before the database is opened."""
        with contextlib.suppress(OSError):
            if not self.log.exists() and self._kept.stat().st_nlink == 1:
                _clear_header(self._kept)
                os.link(self._kept, self.log)

    def is_due(self) -> bool:
        """Whether it is time to look at it, and the disk has room to fill it up."""
        if time.monotonic() - self._looked < LOOK_SECONDS:
            return False
        self._looked = time.monotonic()
        return self.has_room()

    def fill(self, db: sqlite3.Connection) -> None:
        """Between transactions."""
        with self.log.open("r+b") as file:
            status = os.fstat(file.fileno())
            if status.st_size < LOG_BYTES:
                os.posix_fallocate(file.fileno(), 0, LOG_BYTES)
        if status.st_nlink == 1:
            self._kept.unlink(missing_ok=True)
            os.link(self.log, self._kept)
        query = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
        if db.execute(query).fetchone()[0] < FREE_BYTES:
            self._make_room(db)
            (secure,) = db.execute("PRAGMA secure_delete").fetchone()
            (cache,) = db.execute("PRAGMA cache_size").fetchone()
            try:
                db.executescript(_FREE_PAGES)
            finally:
                db.rollback()
                db.execute(f"PRAGMA cache_size = {cache}")
                db.execute(f"PRAGMA secure_delete = {('OFF', 'ON', 'FAST')[secure]}").fetchall()

    def _make_room(self, db: sqlite3.Connection) -> None:
        """If the disk filled up before the new pages had left the log, they never could.

        The checkpoint gives back what is left over.
        """
        # Closing any descriptor of a file ends the process's locks on it, which are SQLite's.
        if self._file and not os.path.samestat(os.fstat(self._file), self._database.stat()):
            os.close(self._file)
            self._file = None
        self._file = self._file or os.open(self._database, os.O_RDWR)
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        size = db.execute(query).fetchone()[0] + (_PIECES + 2) * _PIECE
        os.posix_fallocate(self._file, 0, size)

    def wipe_log(self, db: sqlite3.Connection) -> bool:
        """Leave no trace of earlier transactions in it. False if a reader still needs them."""
        mode = "TRUNCATE" if self.has_room() else "RESTART"
        ((busy, _, _),) = db.execute(f"PRAGMA wal_checkpoint({mode})").fetchall()
        self._looked = -math.inf
        if mode == "RESTART" and not busy:
            _zero(self.log)  # Blocks that it gave up would not be had again.
        return not busy

    def wipe_kept(self) -> None:
        """After the database is closed."""
        with contextlib.suppress(OSError):
            if self._kept.stat().st_nlink == 1:
                _zero(self._kept)

    def has_room(self, beside: int = 0) -> bool:
        """Whether the disk could give it anew, and so many bytes more."""
        try:
            disk = os.statvfs(self.log.parent)
            return disk.f_bavail * disk.f_frsize > 2 * (LOG_BYTES + FREE_BYTES) + beside
        except OSError:
            return False


def _clear_header(log: Path) -> None:
    """Without its header, it is an empty log."""
    with log.open("r+b", buffering=0) as file:
        file.write(bytes(_HEADER_BYTES))
        os.fsync(file.fileno())


def _zero(path: Path) -> None:
    _clear_header(path)  # Or a power cut could leave its start, to be laid over a newer database.
    with path.open("r+b") as file:
        if os.fstat(file.fileno()).st_size > LOG_BYTES:
            file.truncate(LOG_BYTES)
        for offset in range(0, LOG_BYTES, _PIECE):
            piece = os.pread(file.fileno(), _PIECE, offset)
            if piece != (zeros := bytes(len(piece))):
                os.pwrite(file.fileno(), zeros, offset)
