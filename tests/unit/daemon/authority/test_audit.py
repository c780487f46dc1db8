import asyncio
import sqlite3

import pytest

from zino_common.errors import ZinoError
from zino_common.storage.database import Database
from zino_common.wire.operation import Ticket
from zino_daemon.authority.audit import Audit
from zino_daemon.journal import MIGRATIONS

ANN = Ticket("", "ann", "ann", "default")
SWAP = """UPDATE records SET number = -1 WHERE number = 2; UPDATE records SET number = 2
          WHERE number = 3; UPDATE records SET number = 3 WHERE number = -1"""


def write(folder, count, *, released=False):
    """As one run of the daemon. The first release kept no end in its journal."""

    async def writing():
        journal = Database(folder / "journal.db", MIGRATIONS)
        audit = Audit(folder, journal)
        for number in range(count):
            await audit.write(ANN, "call", f"echo {number}")
        await journal.execute("DELETE FROM audit_end WHERE ?", released)

    asyncio.run(writing())


def verify(folder):
    return asyncio.run(Audit(folder, Database(folder / "journal.db", MIGRATIONS)).verify())


def alter(path, script):
    sqlite3.connect(path).executescript(script).connection.close()


def remove(folder, pattern):
    for path in folder.glob(pattern):
        path.unlink()


def test_the_chain_goes_on_across_restarts(tmp_path):
    write(tmp_path, 2)
    write(tmp_path, 2)
    assert verify(tmp_path).records == 4


@pytest.mark.parametrize("more", [0, 1], ids=["at once", "after more records"])
@pytest.mark.parametrize(
    "change",
    [
        "UPDATE records SET record = replace(record, 'echo 1', 'echo 9')",
        "DELETE FROM records WHERE number = 1",
        "DELETE FROM records WHERE number = 2",
        "DELETE FROM records WHERE number = 4",
        "DELETE FROM records",
        SWAP,
    ],
)
def test_an_edited_removed_or_reordered_record_is_found(tmp_path, change, more):
    write(tmp_path, 4)
    alter(tmp_path / "audit.db", change)
    write(tmp_path, more)
    with pytest.raises(ZinoError) as caught:
        verify(tmp_path)
    assert caught.value.code == "tampered"


@pytest.mark.parametrize("more", [0, 3], ids=["at once", "after more records"])
@pytest.mark.parametrize("gone", ["audit.end", "audit.*", "journal.*"])
def test_the_newest_records_are_missed_though_a_copy_of_the_end_went_too(tmp_path, gone, more):
    write(tmp_path, 4)
    alter(tmp_path / "audit.db", "DELETE FROM records WHERE number > 2")
    remove(tmp_path, gone)
    write(tmp_path, more)
    with pytest.raises(ZinoError, match=r"^audit records [13] to 4 are missing$"):
        verify(tmp_path)


def test_an_old_gap_hides_no_later_change(tmp_path):
    write(tmp_path, 5)
    change = (
        "DELETE FROM records WHERE number = 2; UPDATE records SET record = '{}' WHERE number = 4"
    )
    alter(tmp_path / "audit.db", change)
    with pytest.raises(ZinoError, match=r"record 2 is missing; audit record 4 was changed"):
        verify(tmp_path)


@pytest.mark.parametrize("left", [None, b"", bytes(86), b"0000000000000000000", "earlier"])
def test_ends_that_a_crash_or_the_first_release_left_behind_raise_no_alarm(tmp_path, left):
    end = tmp_path / "audit.end"
    write(tmp_path, 1)
    earlier = end.read_bytes()
    write(tmp_path, 2, released=True)
    end.unlink() if left is None else end.write_bytes(earlier if left == "earlier" else left)
    assert verify(tmp_path).records == 3
    write(tmp_path, 1)
    assert verify(tmp_path).records == 4


def test_a_record_is_written_though_the_end_file_has_no_room(tmp_path):
    (tmp_path / "audit.end").symlink_to("/dev/full")
    write(tmp_path, 2)
    assert verify(tmp_path).records == 2
