"""Sandboxes share a fork server and templates, and must gain nothing by that."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from chaos.processes import below
from support.zino import eventually
from zino_common.errors import ZinoError
from zino_exc.sandbox import fork_client, sandbox
from zino_exc.sandbox.bubblewrap import Job, Mount
from zino_exc.sandbox.resource_limits import Bounds, Deadline
from zino_exc.sandbox.sandbox import Sandbox

SCRIPT = "/run/zino/bash.sh"


def job(code, workspace=None, **fields):
    fields.setdefault("mounts", [Mount("/workspace", workspace, True)] if workspace else [])
    return Job(["bash", SCRIPT], {SCRIPT: code}, recurs=True, **fields)


async def printed(code, workspace=None, **fields):
    outcome = await sandbox.run(job(code, workspace, **fields), 30)
    return outcome.stdout.text().strip()


def templates():
    """The mount namespaces that this process holds."""
    held = set()
    for path in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            held.add(os.readlink(path))
    return {name for name in held if name.startswith("mnt:")}


def ours():
    """bubblewrap, the fork server, and then the first processes."""
    return [pid for pid, command in below(os.getpid()).items() if "fork_server.py" in command]


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.005)


@contextlib.asynccontextmanager
async def waiting(code, workspace=None, **fields):
    """A sandbox that has run this code, and waits."""
    async with Sandbox(job(f"{code}\necho up; read", workspace, stdin="stream", **fields)) as box:
        box.go()
        assert await box.stdout.readline() == b"up\n"
        yield box


@pytest.fixture(autouse=True)
def nothing_is_left():
    yield
    assert not templates()
    eventually(lambda: not ours())


def test_a_second_call_has_the_same_template_and_nothing_of_the_first(tmp_path):
    async def scenario():
        attempts = (
            f"for f in {SCRIPT} /x /dev/x /run/zino/x /etc/hosts; do echo >>$f && echo $f; done"
        )
        assert await printed(f"touch /tmp/left /dev/shm/left; {attempts}", tmp_path) == ""
        (first,) = templates()
        assert await printed("find /tmp /dev/shm -mindepth 1; echo second", tmp_path) == "second"
        assert templates() == {first}

    asyncio.run(scenario())


def test_calls_at_the_same_time_share_no_namespace_and_cannot_signal_each_other(tmp_path):
    names = "readlink /proc/self/ns/{ipc,mnt,net,pid,user}"

    async def scenario():
        async with waiting(f"{names} >theirs; touch /tmp/theirs", tmp_path) as other:
            own = await printed(f"kill -KILL -1; {names}", tmp_path)
            assert len({*own.split(), *(tmp_path / "theirs").read_text().split()}) == 10
            assert await printed("echo /proc/[0-9]* /tmp/*", tmp_path) == "/proc/1 /proc/2 /tmp/*"
            await other.write(b"\n")
            assert await other.wait() == 0

    asyncio.run(scenario())


def test_a_call_cannot_reach_anothers_terminal():
    async def scenario():
        async with Sandbox(job("tty; read", stdin="terminal")) as other:
            other.go()
            assert await other.stdout.readline() == b"/dev/pts/0\r\n"
            assert await printed("ls /dev/pts") == "ptmx"

    asyncio.run(scenario())


def test_the_first_process_cannot_be_signalled_or_looked_into():
    code = """
        for signal in $(seq 64); do kill -$signal 1; done
        for file in environ mem exe fd/3 root/etc/passwd; do : </proc/1/$file && echo $file; done
        echo unharmed; exit 7"""
    outcome = asyncio.run(sandbox.run(job(code), 30))
    assert (outcome.stdout.text(), outcome.exit_status) == ("unharmed\n", 7)


@pytest.mark.parametrize("process", ["1", "self"])
def test_no_process_in_a_sandbox_has_a_capability_or_lacks_the_filter(process):
    lines = asyncio.run(printed(f"cat /proc/{process}/status")).splitlines()
    status = {name: value.strip() for name, _, value in (line.partition(":") for line in lines)}
    assert {int(value, 16) for name, value in status.items() if name.startswith("Cap")} == {0}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")


def test_the_kernels_settings_cannot_be_written():
    assert asyncio.run(printed("find /proc/sys /proc/sysrq-trigger -type f -writable")) == ""


def test_a_jobs_environment_reaches_its_program_and_no_other():
    async def scenario():
        assert await printed("echo $SECRET $PWD", environment={"SECRET": "é"}) == "é /workspace"
        assert await printed("echo ${SECRET-none}") == "none"

    asyncio.run(scenario())


def test_what_is_mounted_below_tmp_is_seen_and_stays_read_only(tmp_path):
    (tmp_path / "file").write_text("seen\n")
    mounts = [Mount("/tmp/a/b", tmp_path), Mount("/tmp/c", tmp_path / "file")]
    code = "cat /tmp/a/b/file /tmp/c; echo >/tmp/c || touch /tmp/a/b/x || touch /tmp/d && ls /tmp"
    assert asyncio.run(printed(code, mounts=mounts)).split() == ["seen", "seen", "a", "c", "d"]
    with pytest.raises(ZinoError, match="at /tmp"):
        asyncio.run(printed("", mounts=[Mount("/tmp", tmp_path)]))


def test_a_template_is_not_used_on_a_workspace_that_was_replaced(tmp_path):
    async def scenario():
        (workspace := tmp_path / "workspace").mkdir()
        await printed("touch old", workspace)
        workspace.rename(tmp_path / "renamed")
        (workspace / "new").mkdir(parents=True)
        assert await printed("ls", workspace) == "new"

    asyncio.run(scenario())


def test_a_hidden_folder_that_was_made_anew_is_hidden_again(tmp_path):
    async def scenario():
        fields = {"mounts": [Mount(str(tmp_path), tmp_path)], "hidden": [str(tmp_path / "own")]}
        for _ in range(2):
            (tmp_path / "own/key").mkdir(parents=True)
            assert await printed(f"ls {tmp_path}/own && echo none", **fields) == "none"
            (tmp_path / "own/key").rmdir()
            (tmp_path / "own").rmdir()

    asyncio.run(scenario())


def test_each_call_on_a_template_has_its_own_limits(tmp_path):
    async def scenario():
        (tmp_path / "big").write_bytes(b"x" * 5_000_000)
        code = "ulimit -u; echo -n x >>more"
        assert await printed(code, tmp_path, bounds=Bounds(processes=8, disk_mb=4)) == "16"
        assert await printed(code, tmp_path, bounds=Bounds(processes=9)) == "18"
        assert (tmp_path / "more").read_bytes() == b"x"

    asyncio.run(scenario())


@pytest.mark.parametrize("victim", [0, 1])
def test_a_fork_server_that_dies_ends_its_sandboxes_and_is_replaced(victim):
    async def scenario():
        async with waiting("") as box:
            os.kill(ours()[victim], signal.SIGKILL)
            assert await box.wait() == 137
        await until(lambda: not ours())
        assert await printed("echo hi") == "hi"

    asyncio.run(scenario())


def test_a_first_process_that_died_while_it_waited_is_replaced():
    async def scenario():
        async with waiting(""):
            await until(lambda: len(ours()) == 4)
            os.kill(ahead := ours()[-1], signal.SIGKILL)
            await until(lambda: not Path(f"/proc/{ahead}").exists())
            assert await printed("echo hi") == "hi"

    asyncio.run(scenario())


def test_a_sandbox_that_is_given_up_runs_nothing(tmp_path):
    async def scenario():
        async with Sandbox(job("touch ran", tmp_path)):
            assert len(ours()) == 3
        await until(lambda: len(ours()) == 2)
        async with Sandbox(job("touch ran", tmp_path)) as box:
            box.kill()
            assert (await box.complete(Deadline(30))).exit_status is None

    asyncio.run(scenario())
    assert not (tmp_path / "ran").exists()


def test_templates_are_few_and_end_when_discarded(tmp_path, monkeypatch):
    async def scenario():
        for name in "abcd":
            (tmp_path / name).mkdir()
            await printed("", tmp_path / name)
        assert len(templates()) == 2
        fork_client.discard(tmp_path / "d")
        assert len(templates()) == 1
        await sandbox.run(Job(["true"]), 30)
        assert len(templates()) == 1

    monkeypatch.setattr(fork_client, "MAX_TEMPLATES", 2)
    asyncio.run(scenario())


def test_what_is_idle_ends_but_not_under_a_sandbox_that_goes_on(monkeypatch):
    async def scenario():
        async with waiting("") as box:
            await until(lambda: not templates())
            await box.write(b"\n")
            assert await box.wait() == 0
        await until(lambda: not ours())
        assert await printed("echo hi") == "hi"

    monkeypatch.setattr(fork_client, "IDLE_SECONDS", 0.1)
    asyncio.run(scenario())


_DYING = """
import asyncio, ctypes, os, subprocess, sys, time
from zino_exc.sandbox import sandbox, seccomp
from zino_exc.sandbox.bubblewrap import Job

async def main(fatal, seconds):
    spawned, spawn = [], subprocess.Popen

    def die():
        os.kill(os.getpid(), 9)

    def spawn_and_die(*arguments, **options):
        spawned.append(spawn(*arguments, **options))
        if len(spawned) == fatal:
            if seconds < 0.004:
                time.sleep(seconds)
                die()
            asyncio.get_running_loop().call_later(seconds, die)
        return spawned[-1]

    subprocess.Popen = spawn_and_die
    await sandbox.run(Job(["sh", "-c", "sleep 90; :"], recurs=True), 30)

ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER, so that what is left is found.
seccomp.program(os.uname().machine)
for fatal in (1, 2):  # The fork server's bubblewrap, and the template's.
    for step in range(22):
        if not (pid := os.fork()):
            asyncio.run(main(fatal, step**3 / 100_000))
        assert os.waitpid(pid, 0)[1] == 9
print("all were killed", flush=True)
sys.stdin.read()
"""


def test_nothing_outlives_a_process_that_is_killed_at_any_moment():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", _DYING], **pipes) as parent:
        assert parent.stdout.readline() == b"all were killed\n"
        eventually(lambda: not below(parent.pid))
