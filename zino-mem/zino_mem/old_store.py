"""The SQLite file of an install that is configured for PostgreSQL, and whether it was moved."""

import contextlib
import json
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

from zino_common import api, files
from zino_common.errors import ZinoError

from .search import SYSTEM

_OWNED = ("channels", "memories", "documents", "notes", "rules", "bundles")


class OldStore:
    def __init__(self, directory: str) -> None:
        self.path = Path(directory, "memory.db")
        self.receipt = Path(directory, "moved.json")

    def awaits_move(self) -> bool:
        if self.receipt.exists() or not self.path.exists():
            return False
        query = " UNION ALL ".join(f"SELECT 1 FROM {name} WHERE user != ?1" for name in _OWNED)
        with self._snapshot() as db:
            return db.execute(query, (SYSTEM,)).fetchone() is not None

    def move(self, url: str) -> list[api.MovedTable]:
        from .postgres import copying

        with self._snapshot() as db:
            moved = copying.copy(db, url)
        try:
            with files.replacing(self.receipt) as file:
                file.write(json.dumps({"format": 1, "time": time.time()}).encode())
        except OSError as error:
            with contextlib.suppress(OSError):
                self.receipt.unlink()
            problem = f"the copy is made, but {self.receipt} can't be written ({error.strerror})"
            raise ZinoError("storage", f"{problem}; mend that, and run this again") from None
        return moved

    @contextlib.contextmanager
    def _snapshot(self) -> Iterator[sqlite3.Connection]:
        try:
            with contextlib.closing(
                sqlite3.connect(f"{self.path.absolute().as_uri()}?mode=ro", uri=True)
            ) as db:
                db.execute("BEGIN")
                yield db
        except sqlite3.Error as error:
            advice = "put a good copy in its place, or take it away to do without"
            raise ZinoError("storage", f"cannot read {self.path}: {error}; {advice}") from None
