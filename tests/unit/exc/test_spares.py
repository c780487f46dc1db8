"""Sandboxes that are built ahead of need, and the end of all of them with their process."""

import asyncio
import contextlib
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from support.zino import eventually
from zino_exc.sandbox import sandbox, spares
from zino_exc.sandbox.bubblewrap import Job, Mount
from zino_exc.sandbox.deadline import Deadline
from zino_exc.sandbox.resource_limits import Bounds

SCRIPT = "/run/zino/bash.sh"


def built():
    """The sandboxes of this process."""
    children = Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()
    return set(filter(is_bwrap, children))


def is_dead(pid):
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    return True


def is_bwrap(pid):
    try:
        return Path(f"/proc/{pid}/comm").read_text() == "bwrap\n"
    except (FileNotFoundError, ProcessLookupError):  # It has just been reaped.
        return False


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


class Calls:
    def __init__(self, folder):
        self.workspace, self.scripts = folder / "workspace", folder / "scripts"
        self.workspace.mkdir()
        self.scripts.mkdir()
        self.spares = spares.Spares(lambda: self.scripts)

    def job(self, code="", **fields):
        mounts = [Mount("/workspace", self.workspace, writable=True)]
        fields |= {"mounts": mounts, "bounds": Bounds(disk_mb=4), "network": True}
        return Job(["bash", SCRIPT], {SCRIPT: code}, SCRIPT, **fields)

    def holder(self, user="alice"):
        return spares.Holder(user, self.workspace)

    async def prepare(self, **fields):
        self.spares.prepare(self.job("touch ran-early", **fields), self.holder())
        await until(lambda: built() and not any(self.scripts.iterdir()))

    async def run(self, code, user="alice", **fields):
        """What it printed, and whether it ran in a spare."""
        ahead = built()
        async with self.spares.sandbox(self.job(code, **fields), self.holder(user)) as box:
            spare = built() == ahead
            outcome = await sandbox.complete(box, Deadline(30))
        await until(lambda: not any(self.scripts.iterdir()))
        return outcome.stdout.text().strip(), spare


@pytest.fixture
def calls(tmp_path):
    yield Calls(tmp_path)
    # The loop may end between a spare's kill and its reaping.
    eventually(lambda: all(map(is_dead, built())))


def test_a_spare_runs_one_call_and_only_that_calls_code(calls):
    async def scenario():
        await calls.prepare()
        first = await calls.run(f"ls; touch /tmp/left; echo >>{SCRIPT} || echo read-only")
        assert first == ("read-only", True)
        assert await calls.run("ls /tmp; echo second") == ("second", True)

    asyncio.run(scenario())


@pytest.mark.parametrize("other", [{"user": "bob"}, {"environment": {"A": "1"}}])
def test_a_spare_is_not_for_another_user_or_job(calls, other):
    async def scenario():
        await calls.prepare()
        assert await calls.run("echo hi", **other) == ("hi", False)

    asyncio.run(scenario())


def test_a_spare_is_not_used_on_a_workspace_that_was_replaced(calls):
    async def scenario():
        await calls.prepare()
        calls.workspace.rename(calls.workspace.with_name("renamed"))
        (calls.workspace / "new").mkdir(parents=True)
        assert await calls.run("ls") == ("new", False)

    asyncio.run(scenario())


def test_a_spare_cannot_write_in_a_workspace_that_has_filled_up_since(calls):
    async def scenario():
        await calls.prepare()
        (calls.workspace / "big").write_bytes(b"x" * 5_000_000)
        await calls.run("echo x >more")
        assert (calls.workspace / "more").read_bytes() == b""

    asyncio.run(scenario())


def test_a_spare_that_has_died_is_replaced(calls):
    async def scenario():
        await calls.prepare()
        (pid,) = map(int, built())
        os.kill(pid, 9)
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
        assert await calls.run("echo hi") == ("hi", False)

    asyncio.run(scenario())


def test_spares_are_few_and_end_when_discarded_or_old(calls, monkeypatch):
    async def scenario():
        monkeypatch.setattr(spares, "MAX_SPARES", 2)
        for number in range(4):
            calls.spares.prepare(calls.job(environment={"N": str(number)}), calls.holder())
        await calls.prepare()
        assert len(built()) == 2
        calls.spares.discard(calls.workspace)
        await until(lambda: not built())
        monkeypatch.setattr(spares, "LIFE_SECONDS", 0.3)
        await calls.prepare()
        await until(lambda: not built())

    asyncio.run(scenario())


def test_a_jobs_environment_reaches_its_program_and_not_the_launcher():
    job = Job(["printenv", "PERL5OPT", "PWD"], environment={"PERL5OPT": "-MAbsent"})
    assert asyncio.run(sandbox.run(job, 30)).stdout.text() == "-MAbsent\n/workspace\n"


_DYING = """
import asyncio, os, sys, time
from zino_exc import sandbox
from zino_exc.bubblewrap import Job
from zino_exc.warden import warden

def die_within(seconds):
    time.sleep(seconds)
    os.kill(os.getpid(), 9)

async def main(step):
    if step < 0:
        warden.add = lambda _: die_within(0)
    running = asyncio.create_task(sandbox.run(Job(["sh", "-c", "sleep 90; :", sys.argv[1]]), 30))
    while not warden._groups:
        await asyncio.sleep(0)
    if step >= 40:
        await asyncio.sleep((step - 40) / 250)
    die_within(step / 10_000)

for step in range(-1, 50):
    if not os.fork():
        asyncio.run(main(step))
    assert os.wait()[1] == 9
"""


def test_nothing_outlives_a_process_that_is_killed_at_any_moment():
    mark = uuid.uuid4().hex

    def left():
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                if mark.encode() in path.read_bytes():
                    return True
        return False

    subprocess.run([sys.executable, "-c", _DYING, mark], check=True)
    eventually(lambda: not left())
