"""Each program here ends by itself and takes little, so none does harm if its guard fails."""

import asyncio
import errno
import os

import pytest

from zino_common.errors import ZinoError
from zino_exc.sandbox import sandbox, seccomp
from zino_exc.sandbox.bubblewrap import Job, Mount
from zino_exc.sandbox.resource_limits import Bounds, Deadline

MEMORY, PROCESSES, DISK = "sandbox_memory_mb", "sandbox_processes", "workspace_mb"


def run(code, workspace=None):
    mounts = [Mount("/workspace", workspace, writable=True)] if workspace else []
    command = ["python3", "-c", f"import os, time, threading\n{code}"]
    return asyncio.run(sandbox.run(Job(command, mounts=mounts, bounds=Bounds(64, 16, 4)), 30))


def test_a_job_that_times_out_at_once_still_ends():
    async def attempt():
        for step in range(10):
            outcome = await asyncio.wait_for(sandbox.run(Job(["sleep", "100"]), step / 2000), 30)
            assert outcome.exit_status != 0

    before = os.listdir("/proc/self/fd")
    asyncio.run(attempt())
    assert len(os.listdir("/proc/self/fd")) <= len(before)


@pytest.mark.parametrize(
    ("code", "limit"),
    [
        ("os.fork(); os.fork(); kept = b'x' * 30_000_000", MEMORY),
        ("for n in range(100): open(f'/tmp/{n}', 'wb').write(b'x' * 1_000_000)", MEMORY),
        ("for _ in range(5): os.fork()", PROCESSES),
        ("for _ in range(20): threading.Thread(target=time.sleep, args=[9]).start()", PROCESSES),
        ("for n in range(8): open(str(n), 'wb').write(b'x' * 1_000_000)", DISK),
        ("for n in range(1500): open(str(n), 'w')", DISK),
        (
            "import tempfile\nkept = [tempfile.TemporaryFile(dir='.') for _ in range(8)]\n"
            "for file in kept: file.write(b'x' * 1_000_000)",
            DISK,
        ),
    ],
)
def test_a_limit_holds_for_the_whole_sandbox_and_is_named(tmp_path, code, limit):
    outcome = run(f"{code}\ntime.sleep(10)", tmp_path)
    assert outcome.exit_status is None
    assert limit in outcome.stopped


def test_nothing_hides_from_the_disk_limit_in_a_locked_or_deep_folder(tmp_path):
    locked, deep = tmp_path / "locked", tmp_path / "deep"
    (locked / "d").mkdir(parents=True)
    (locked / "d/big").write_bytes(b"x" * 5_000_000)
    (locked / "d").chmod(0)
    deep.joinpath(*"d" * 101).mkdir(parents=True)
    assert DISK in run("", locked).stopped
    assert "nested" in run("", deep).stopped


def test_pages_that_forked_processes_share_count_once():
    outcome = run("kept = b'x' * 25_000_000; os.fork(); os.fork(); time.sleep(0.3)")
    assert (outcome.exit_status, outcome.stopped) == (0, None)


def test_a_full_workspace_can_be_emptied_but_not_added_to(tmp_path):
    (tmp_path / "big").write_bytes(b"x" * 5_000_000)
    assert DISK in run("open('more', 'wb', 0).write(b'x')", tmp_path).stopped
    assert (tmp_path / "more").read_bytes() == b""
    outcome = run("os.remove('big')", tmp_path)
    assert (outcome.exit_status, outcome.stopped) == (0, None)


def test_the_filter_refuses_what_ordinary_programs_never_need():
    code = """
import ctypes, socket
libc = ctypes.CDLL(None, use_errno=True)
for attempt in (
    lambda: libc.unshare(0x10000000),
    lambda: libc.ptrace(2, 9999, 0, 0),
    lambda: libc.syscall(425, 0, 0),
    lambda: libc.memfd_create(b"x", 0),
    lambda: libc.socket(socket.AF_PACKET, socket.SOCK_RAW, 0),
):
    print(attempt() == -1 and ctypes.get_errno())"""
    expected = [errno.EPERM, errno.EPERM, errno.ENOSYS, errno.ENOSYS, errno.EAFNOSUPPORT]
    assert run(code).stdout.text().split() == list(map(str, expected))


def test_nothing_runs_on_a_machine_that_has_no_filter():
    with pytest.raises(ZinoError, match="vax"):
        seccomp.program("vax")


def test_a_mount_that_was_replaced_since_it_was_judged_stops_the_job(tmp_path):
    job = Job(["true"], mounts=[Mount("/data", tmp_path, identity=(0, 0))])
    with pytest.raises(ZinoError, match="was replaced"):
        asyncio.run(sandbox.run(job, 30))


def test_a_program_can_be_spoken_to_over_its_input():
    async def converse():
        async with sandbox.Sandbox(Job(["cat"], stdin="stream")) as box:
            box.go()
            await box.write(b"hello\n")
            return await box.stdout.readline()

    assert asyncio.run(converse()) == b"hello\n"


def test_a_deadline_does_not_run_while_it_is_paused():
    async def wait():
        deadline, reached = Deadline(0.05), []
        with pytest.raises(TimeoutError):
            async with deadline.running():
                with deadline.paused():
                    await asyncio.sleep(0.1)
                    reached.append(True)
                await asyncio.sleep(10)
        return reached

    assert asyncio.run(wait())
