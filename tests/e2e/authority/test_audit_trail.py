"""The audit trail's end, across restarts and backups."""

import contextlib
import sqlite3
import tarfile

from support.model import bash


def test_the_newest_records_are_missed_though_the_end_file_went_with_them(make_zino):
    zino = make_zino(services=["rtr"]).start()
    for number in range(3):
        zino.op("grant.add", kind="host", subject=f"{number}.example")
    zino.stop()
    with contextlib.closing(sqlite3.connect(zino.state / "daemon/audit.db")) as db:
        db.executescript("DELETE FROM records WHERE number > 1")
    (zino.state / "daemon/audit.end").unlink()
    zino.start().op("grant.add", kind="host", subject="later.example")
    done = zino.cli("audit", "verify")
    assert done.returncode and "records 2 to 3 are missing" in done.stderr


def test_a_backup_takes_the_trail_after_all_that_says_where_it_ends(zino, tmp_path):
    zino.run_tool(bash("true"))
    target = tmp_path / "backup.tar.gz"
    done = zino.cli("backup", str(target), "--config", str(zino.config))
    assert done.returncode == 0, done.stderr
    with tarfile.open(target) as archive:
        names = [name.removeprefix("state/daemon/") for name in archive.getnames()]
    assert names.index("audit.db") > max(names.index("audit.end"), names.index("journal.db"))
