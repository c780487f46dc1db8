import contextlib
import sqlite3

from zino_common.storage.database_reserve import FREE_BYTES, Reserve


def test_the_file_has_its_room_before_the_free_pages_are_written(tmp_path):
    """Or a disk that fills up meanwhile would leave them in the log for good."""
    path, allotted = tmp_path / "a.db", []
    with contextlib.closing(sqlite3.connect(path)) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        db.set_trace_callback(lambda sql: "BEGIN" in sql and allotted.append(path.stat().st_blocks))
        Reserve(path).fill(db)
        assert allotted[0] * 512 >= path.stat().st_size > FREE_BYTES
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert path.stat().st_size == db.execute("PRAGMA page_count").fetchone()[0] * 4096
