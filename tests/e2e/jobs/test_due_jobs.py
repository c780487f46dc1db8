"""A job that falls due while ZINO is up is run, however late."""

import getpass
import os
import signal
import threading
import time
from collections import Counter
from datetime import UTC, datetime

from support.model import Say
from support.zino import eventually

ME = getpass.getuser()


def soon(seconds):
    return datetime.fromtimestamp(time.time() + seconds, UTC).isoformat()


def outcomes(zino):
    runs = (job["last_run"] for job in zino.op("job.list")["jobs"])
    return Counter(run["outcome"] if run else "due" for run in runs)


def ended(zino):
    return eventually(lambda: not {"due", "running"} & set(found := outcomes(zino)) and found)


def impatient(zino):
    """Any lateness counts, and not only a minute's."""
    program = (
        "from zino_daemon import __main__\n"
        "from zino_daemon.jobs import scheduler\n"
        "scheduler.GRACE_SECONDS = 0\n"
        "__main__.main()"
    )
    zino.command = [zino.command[0], "-c", program]
    return zino


def test_a_daemon_that_was_held_up_misses_nothing(make_zino):
    zino = impatient(make_zino(services=["rtr"])).start()
    zino.op("job.add", name="often", definition={"message": "Look.", "every": "1s"})
    due = zino.op("job.add", name="once", definition={"message": "Look.", "at": soon(1)})
    os.kill(zino.process.pid, signal.SIGSTOP)
    eventually(lambda: time.time() > due["next_due"] + 1.5)
    os.kill(zino.process.pid, signal.SIGCONT)
    eventually(lambda: zino.op("job.runs", name="often")["runs"])
    zino.op("job.pause", name="often")
    ended(zino)
    assert [run["outcome"] for run in zino.op("job.runs", name="once")["runs"]] == ["ok"]
    assert {run["outcome"] for run in zino.op("job.runs", name="often")["runs"]} == {
        "ok",
        "skipped",
    }


def test_a_time_that_passed_before_the_job_was_in_force_is_missed(make_zino):
    zino = impatient(make_zino(services=["rtr"])).start()
    at = soon(1)
    zino.op("job.add", name="paused", definition={"message": "Look.", "at": at})
    zino.op("job.pause", name="paused")
    eventually(lambda: soon(0) > at)
    zino.op("job.pause", name="paused", paused=False)
    zino.write("jobs/filed.yaml", f"{{owner: {ME}, message: Look., at: '{at}'}}")
    zino.op("config.reload")
    assert (ended(zino), zino.model.requests) == ({"missed": 2}, [])


def test_more_jobs_than_may_be_open_wait_also_through_a_crash(make_zino):
    job = f"{{owner: {ME}, message: Look., at: '2001-01-01', catch_up: true}}"
    files = {f"jobs/j{number}.yaml": job for number in range(60)}
    zino = make_zino(services=["rtr"], limits={"open_turns": 5}, files=files)
    zino.model.default = Say(["Fine.", go_on := threading.Event()])
    zino.start()
    eventually(lambda: len(zino.model.requests) == 5 and "due" not in outcomes(zino))
    assert zino.op("job.run", name="j7")["outcome"] == "skipped"
    zino.process.kill()
    zino.process.wait()
    go_on.set()
    assert ended(zino.start()) == {"ok": 59, "skipped": 1}
