import asyncio
import sqlite3

import pytest

from zino_common.errors import ZinoError
from zino_common.operation import Ticket
from zino_daemon.authority.audit import Audit

ANN = Ticket("", "ann", "ann", "default")
SWAP = """UPDATE records SET number = -1 WHERE number = 2; UPDATE records SET number = 2
          WHERE number = 3; UPDATE records SET number = 3 WHERE number = -1"""


def write(folder, count):
    async def writing():
        audit = Audit(folder)
        for number in range(count):
            await audit.write(ANN, "call", f"echo {number}")

    asyncio.run(writing())


def test_the_chain_goes_on_across_restarts(tmp_path):
    write(tmp_path, 2)
    write(tmp_path, 2)
    assert asyncio.run(Audit(tmp_path).verify()).records == 4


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
    sqlite3.connect(tmp_path / "audit.db").executescript(change).connection.close()
    write(tmp_path, more)
    with pytest.raises(ZinoError) as caught:
        asyncio.run(Audit(tmp_path).verify())
    assert caught.value.code == "tampered"
