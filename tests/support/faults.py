"""Real faults for a ZINO of the test's own."""

import contextlib
import os
import signal
import sqlite3
import sys
from pathlib import Path

from .zino import alive, eventually

DATABASES = {"journal": "daemon/journal.db", "audit": "daemon/audit.db", "memory": "mem/memory.db"}


class SmallDisks:
    """A tmpfs for each database and for the workspaces, in namespaces that only this ZINO has."""

    def __init__(self, zino):
        self._zino = zino
        names = ("daemon", "audit", "mem", "exc")
        for name in names:
            (zino.state / name).mkdir(parents=True)
        mounts = "".join(f'mount -t tmpfs -o size=16m tmpfs "$0/{name}"; ' for name in names)
        script = f'{mounts} ln -s ../audit/audit.db "$0/daemon"; exec "$@"'
        namespaces = ["unshare", "--map-root-user", "--mount"]
        zino.command = [*namespaces, "sh", "-ec", script, zino.state, *zino.command]

    @contextlib.contextmanager
    def full(self, name):
        filler = Path(f"/proc/{self._zino.process.pid}/root{self._zino.state}", name, "filler")
        room = os.statvfs(filler.parent)
        assert room.f_blocks * room.f_frsize == 16 * 2**20
        with contextlib.suppress(OSError):
            filler.write_bytes(bytes(16 * 2**20))
        assert os.statvfs(filler.parent).f_bavail == 0
        try:
            yield
        finally:
            filler.unlink()


class Clock:
    """The wall clock of all this ZINO's processes, through libfaketime."""

    def __init__(self, zino):
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        assert library, "Install libfaketime, as `make test` does."
        self._file = zino.folder / "clock"
        self.set(0)
        zino.env |= {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(self._file),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",
            "NO_FAKE_STAT": "1",
        }
        # Debian's libfaketime breaks time.sleep, and the daemon hands on only variables it knows.
        program = (
            "import select, time\n"
            "time.sleep = lambda seconds: select.select([], [], [], seconds)\n"
            "from zino_daemon import __main__\n"
            "from zino_common.service import shares\n"
            "shares._EVERY_CHILD_GETS += ('LD_PRELOAD', '*FAKE*')\n"
            "__main__.main()"
        )
        zino.command = [sys.executable, "-c", program]

    def set(self, seconds_ahead):
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{seconds_ahead:+}\n")
        draft.replace(self._file)


@contextlib.contextmanager
def locked(path):
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


@contextlib.contextmanager
def damaged(path, mend):
    """Overwrites all but the first page. `mend` is then given a good copy and the path."""
    good = path.with_name("good")
    with contextlib.closing(sqlite3.connect(path)) as db:
        with contextlib.closing(sqlite3.connect(good)) as copy:
            db.backup(copy)
        # Which also ends what other connections have cached.
        assert db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0] == 0
    with path.open("r+b") as file:
        file.seek(4096)
        file.write(b"\xff" * (path.stat().st_size - 4096))
    yield
    mend(good, path)


def crash(zino):
    zino.process.kill()
    zino.process.wait()


def kill(zino, name):
    """A daemon is started again; it restarts a service itself."""
    if name == "daemon":
        crash(zino)
        zino.start()
    else:
        os.kill(pid := eventually(lambda: zino.pid(name)), signal.SIGKILL)
        eventually(lambda: not alive(pid))


def turns(zino, channel):
    *found, done = zino.op_events("channel.history", channel_id=channel, limit=100)
    assert done["type"] == "done", done
    return found


def messages(zino, channel):
    return [turn["message"] for turn in turns(zino, channel)]
