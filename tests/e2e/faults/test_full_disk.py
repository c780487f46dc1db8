"""ZINO's own disk has no byte free, and whatever is freed is taken at once."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from support.faults import messages
from support.model import Model, bash, call
from support.routes import refusal
from support.screen import Screen
from support.zino import Zino, eventually


class Disk:
    """A tmpfs for all of a ZINO's state, in namespaces that outlast its daemon."""

    def __init__(self, zino):
        zino.state.mkdir()
        script = 'mount -t tmpfs -o size=128m tmpfs "$0"; echo; exec cat'
        command = ["unshare", "--map-root-user", "--mount", "sh", "-ec", script, zino.state]
        self.holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.holder.stdout.readline()
        self.enter = ["nsenter", f"--target={self.holder.pid}", "--user", "--mount"]
        self.enter += ["--preserve-credentials"]
        zino.command = [*self.enter, *zino.command]
        self.root = Path(f"/proc/{self.holder.pid}/root{zino.state}")
        self.hog = self.root / "hog.log"

    def fill(self, leaving=0):
        with self.hog.open("ab", buffering=0) as file:
            with contextlib.suppress(OSError):
                while file.write(bytes(2**20)):
                    pass
            assert os.statvfs(self.root).f_bavail == 0
            file.truncate(file.tell() - leaving)

    def holds(self, text):
        files = [*self.root.glob("mem/*.db*"), *self.root.glob("daemon/*.db*")]
        return any(text.encode() in path.read_bytes() for path in files)


@pytest.fixture(scope="module")
def _cramped():
    zino = Zino(Model(), memory={"consolidate": False})
    zino.disk = Disk(zino)
    with zino.disk.holder, zino.running():
        zino.run_tool(bash("true"), channel_id="first")
        yield zino


@pytest.fixture
def cramped(_cramped):
    _cramped.model.reset()
    yield _cramped
    _cramped.disk.hog.unlink(missing_ok=True)


def disk_check(zino):
    return next(check for check in zino.op("check")["checks"] if check["name"] == "disk")


@pytest.mark.parametrize("end", ["terminate", "kill"])
def test_it_starts_answers_and_cleans_up_with_an_audit(cramped, channel, end, tmp_path):
    zino, disk = cramped, cramped.disk
    getattr(zino.process, end)()
    zino.process.wait()
    disk.fill()
    zino.start()
    command = f"rm {disk.hog}"
    look = call("disk_use", path=str(disk.root))
    zino.model.script(look, bash("df /workspace"), call("host_run", command=command), "Freed.")
    screen = Screen(zino.cli_command("--channel", channel, "What is eating my disk?"))
    try:
        screen.until("[N] no: ")
        disk.fill()
        screen.type("y\n")
        assert screen.until("Freed.").status() == 0
    finally:
        screen.close()
    assert not disk.hog.exists()
    records = zino.op("audit.list", channel_id=channel)["records"]
    assert [each["subject"] for each in records if each["approver"]] == [command]
    assert zino.op("audit.verify")["type"] == "done"
    assert messages(zino, channel) == ["What is eating my disk?"]

    def backed_up():  # Which a database that had no room for its index locks out.
        words = ["backup", "--config", zino.config, tmp_path / "backup.tar.gz"]
        return subprocess.run([*disk.enter, *zino.cli_command(*words)]).returncode == 0

    eventually(backed_up)


def test_the_reserve_outlasts_many_turns_and_an_erasure(cramped, channel):
    zino, disk = cramped, cramped.disk
    zino.ask("The walrus sleeps.", channel_id=f"{channel}-gone")
    disk.fill()
    assert disk.holds("walrus")
    deleted = zino.op("channel.delete", channel_id=f"{channel}-gone")
    assert deleted["type"] == "done", deleted
    assert not disk.holds("walrus")
    said = zino.cli("memory", "forget", "walrus")
    assert (said.returncode, "its disk has no room to rewrite it" in said.stderr) == (0, True)
    for number in range(100):
        disk.fill()
        zino.model.script(call("describe_tool", name="bash"), f"Answer {number}.")
        done = zino.ask(f"Question {number}?", channel_id=channel, request_id=f"{channel}{number}")
        assert done.get("stored"), done


def test_jobs_leave_the_reserve_to_people(cramped, channel):
    zino = cramped
    zino.op("job.add", name=channel, definition={"message": "Look."})
    zino.model.script("Roomy.", "Cramped.", refusal("no luck"), "Roomy again.")
    zino.op("job.run", name=channel)
    zino.disk.fill()
    assert zino.op("job.run", name=channel)["text"] == "Cramped."
    assert "the disk is full" in zino.op("job.run", name=channel)["undelivered"]
    zino.disk.hog.unlink()
    zino.op("job.run", name=channel)
    assert len(messages(zino, f"job-{channel}")) == 2


def test_doctor_warns_well_before_and_fails_when_it_is_full(cramped):
    zino, disk = cramped, cramped.disk
    disk.fill(leaving=10 * 2**20)
    assert (disk_check(zino)["ok"], disk_check(zino)["warning"]) == (True, True)
    disk.fill()
    doctor = zino.cli("doctor", "--config", zino.config)
    assert doctor.returncode == 1 and "FAIL  disk: it is full: 0 of 128 MiB" in doctor.stdout
    zino.stop()
    command = [*disk.enter, *zino.cli_command("doctor", "--config", zino.config)]
    assert b"FAIL  disk" in subprocess.run(command, capture_output=True).stdout
    zino.start()


def test_a_disk_with_room_passes(zino):
    assert disk_check(zino)["ok"]
